-- Only the results that failed, had a split vote or have a label.
create table results (
    position bigint primary key, -- The run's position times a thousand, plus the evaluation's.
    experiment text not null,
    scenario text not null,
    evaluation text not null,
    failed boolean not null,
    split boolean not null,
    agreed boolean -- Null without a label.
);
create index on results (experiment, position);
