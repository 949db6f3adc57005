create table schedules (
    id text not null,
    sequence bigint not null,
    deleted boolean not null,
    document json not null,
    project text not null,
    primary key (project, id)
);

create table firings (
    schedule text not null,
    instant timestamptz not null,
    sequence bigint not null,
    document json not null,
    project text not null,
    primary key (project, schedule, instant)
);
create index on firings (project, schedule, sequence);
