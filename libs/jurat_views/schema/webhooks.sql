create table webhooks (
    id text primary key,
    sequence bigint not null,
    deleted boolean not null,
    document json not null,
    project text not null
);

create table deliveries (
    webhook text not null,
    sequence bigint not null,
    document json not null,
    primary key (webhook, sequence)
);
