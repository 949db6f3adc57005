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
    waiting_message text,
    primary key (webhook, sequence)
);
-- `waiting_message` is the message's id for as long as its next attempt is still to come.
create index on deliveries (webhook, waiting_message) where waiting_message is not null;
