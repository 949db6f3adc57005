create table rejections (
    sequence bigint primary key,
    document json not null,
    project text not null
);
create index on rejections (project, sequence);
