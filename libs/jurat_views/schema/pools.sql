-- One row for each published run of an external agent, and for each copy of it in a rejudge or a retry.
create table pooled_runs (
    position bigint primary key, -- Equals runs.position.
    scenario text not null,
    repetition integer not null,
    project text not null,
    experiment text not null,
    agent text not null,
    agent_version integer not null,
    at timestamptz not null, -- A run and its copies have the same time, scenario and repetition.
    execution text not null,
    outcome text not null, -- A field of Counts, or 'waiting'.
    outdated boolean not null,
    cause text, -- Why it is unjudged.
    digest text not null, -- The start of its scenario's digest.
    judge text not null, -- The start of its judge's digest.
    replaced boolean not null default false -- True for all but one of a run and its copies.
);
create index on pooled_runs (project, experiment, agent, at);
create index on pooled_runs (project, experiment, agent, at) where outcome <> 'passed' and outcome <> 'waiting';

create view counted_runs as select * from pooled_runs where not replaced;

create table pools (
    project text not null,
    experiment text not null,
    agent text not null,
    primary key (project, experiment, agent)
);
