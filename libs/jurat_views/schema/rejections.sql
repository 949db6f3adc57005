create table rejections (
    sequence bigint primary key,
    document json not null,
    project text not null,
    digest text not null,
    count bigint not null,
    last_at timestamptz not null
);
create index on rejections (project, sequence);
create index on rejections (digest);
