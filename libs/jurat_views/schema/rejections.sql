create table rejections (
    sequence bigint primary key,
    document json not null
);
