-- What a comparison needs of each execution's plan.
create table plans (
    sequence bigint primary key, -- The execution's.
    agents json not null,
    scenarios text[] not null,
    digests text[] not null
);
alter table plans alter digests set storage external; -- Hashes do not compress.

-- Only the runs that have a verdict.
create table outcomes (
    position bigint primary key, -- The run's.
    mark text not null, -- As JSON: the verdict, its reason, and the evaluations that failed.
    seconds double precision,
    cost double precision,
    judged_score double precision
);
