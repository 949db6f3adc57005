-- A `document` column may hold NUL characters, which jsonb, text and the JSON operators all reject.
-- So keep it json, never query inside it, and never copy free text from it to another column.

create table position (
    sequence bigint not null,
    event_id text not null,
    whole_at bigint not null, -- The sequence at which a rebuild has caught up.
    recovery text not null -- The log's last restore or accepted loss when the tables were begun.
);

-- No two projects share an execution's id.
create table executions (
    id text primary key,
    sequence bigint not null unique,
    experiment text not null,
    agents text[] not null, -- Three entries per agent, for filtering: 'id', 'id@version' and '@version'.
    status text not null,
    verdict text,
    launched_at timestamptz not null,
    document json not null,
    experiment_digest text, -- Null unless the execution runs all scenarios.
    ran_at timestamptz not null,
    confirms text, -- For a confirming re-run, the id of the original execution.
    project text not null,
    unlisted boolean not null,
    parent text
);
create index on executions (parent, sequence) where parent is not null;
create index on executions (confirms, sequence) where confirms is not null;
create index on executions (project, unlisted, sequence);
create index on executions (experiment, unlisted, sequence);
create index on executions using gin (agents);
create index on executions (status, sequence) where status <> 'finished';

-- Rows are inserted in blocks as an execution advances. unwritten_slots() computes the rows not inserted yet.
create table runs (
    position bigint primary key, -- The execution's sequence times a million, plus the slot.
    execution text not null,
    experiment text not null,
    scenario text not null,
    agent text not null,
    agent_version integer not null,
    repetition integer not null,
    launched_at timestamptz not null,
    status text not null,
    verdict text,
    document json, -- Null for a slot that was never queued.
    confirming boolean not null default false,
    project text not null,
    tags text[] not null default '{}'
) with (fillfactor = 70);
-- The filter columns are in this index so that a long search for rare matches scans the index, not the table.
-- Queries order by -position, so that the planner must use this index and not the primary key.
create index on runs ((-position), project, experiment, agent, agent_version, status, verdict) where document is not null;
create index on runs (project, experiment) where document is not null;
create index on runs (agent, agent_version, position);
create index on runs (status, position) where status not in ('pending', 'completed');
create index on runs (scenario, position);
create index on runs (verdict, position) where verdict is not null;

create table scores (
    position bigint primary key, -- The execution's sequence times a million, plus the agent's index.
    execution text not null,
    experiment text not null,
    agent text not null,
    agent_version integer not null,
    launched_at timestamptz not null,
    verdict text not null,
    pass_rate double precision not null,
    mean_score double precision,
    document json not null,
    ran_at timestamptz not null,
    stands_for text, -- The agent selector in full, as in 'bot@latest'. Null if it gives no standing verdict.
    project text not null,
    base_selector text, -- The agent selector as it was launched. Null if this cannot be the base of a comparison.
    revision integer
);
create index on scores (project, experiment, agent, ran_at) where base_selector is not null;
create index on scores (experiment, position);
create index on scores (agent, position);
create index on scores (project, experiment, stands_for, ran_at, launched_at);

create table agent_versions (
    agent text not null,
    version integer not null,
    sequence bigint not null,
    document json not null,
    late boolean not null,
    project text not null,
    primary key (project, agent, version)
);

create table agent_labels (
    agent text not null,
    label text not null,
    version integer not null,
    project text not null,
    primary key (project, agent, label)
);

create table experiments (
    id text not null,
    sequence bigint not null,
    document json not null,
    terms json not null, -- What decides if a verdict is stale. Stored, since computing it reads every scenario.
    project text not null,
    monitor json,
    primary key (project, id)
);

create table keys (
    id text primary key,
    sequence bigint not null,
    document json not null,
    limited_to text
);
