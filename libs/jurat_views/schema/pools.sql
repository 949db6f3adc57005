-- One row for each published run of an external agent. A rejudge or a retry updates the row of the run that it copies.
create table pooled_runs (
    pooled_as text not null,
    scenario text not null,
    repetition integer not null,
    project text not null,
    experiment text not null,
    agent text not null,
    agent_version integer not null,
    at timestamptz not null,
    execution text not null,
    outcome text not null, -- A field of Counts, or 'waiting'.
    outdated boolean not null,
    cause text, -- Why it is unjudged.
    digest text not null, -- The start of its scenario's digest.
    judge text not null, -- The start of its judge's digest.
    primary key (pooled_as, scenario, repetition)
);
create index on pooled_runs (project, experiment, agent, at);
create index on pooled_runs (project, experiment, agent, at) where outcome = 'unjudged';

create table pools (
    project text not null,
    experiment text not null,
    agent text not null,
    primary key (project, experiment, agent)
);
