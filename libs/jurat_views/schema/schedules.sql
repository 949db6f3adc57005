create table schedules (
    id text primary key,
    sequence bigint not null,
    deleted boolean not null,
    document json not null
);

create table firings (
    schedule text not null,
    instant timestamptz not null,
    sequence bigint not null,
    document json not null,
    primary key (schedule, instant)
);
create index on firings (schedule, sequence);
