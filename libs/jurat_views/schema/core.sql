-- No statement looks into a document: Postgres cannot take apart one that holds a NUL.

-- Documents are json and not jsonb, which refuses NUL. Only ids, which hold none, have columns of their own.

create table position (
    sequence bigint not null,
    event_id text not null,
    whole_at bigint not null -- The tables are read from this sequence on.
);

create table executions (
    id text primary key,
    sequence bigint not null unique,
    experiment text not null,
    agents text[] not null, -- Each as 'id', 'id@version' and '@version'.
    status text not null,
    verdict text,
    launched_at timestamptz not null,
    document json not null,
    experiment_digest text, -- Null unless it runs all scenarios.
    ran_at timestamptz not null,
    confirms text -- The execution that it is a round of confirming runs for.
);
create index on executions (confirms, sequence) where confirms is not null;
create index on executions (experiment, sequence);
create index on executions using gin (agents);
create index on executions (status, sequence) where status <> 'finished';

-- Rows are written a block at a time, as an execution gets to them. unwritten_slots gives the rest.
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
    confirming boolean not null default false
) with (fillfactor = 70);
-- Common values may lie far back, or never meet. The search for them then passes over index entries, and not rows.
-- Lists go by -position, which leaves the planner no way through the primary key.
create index on runs ((-position), experiment, agent, agent_version, status, verdict) where document is not null;
create index on runs (experiment) where document is not null;
create index on runs (agent, agent_version, position);
create index on runs (status, position) where status not in ('pending', 'completed');
create index on runs (scenario, position);
create index on runs (verdict, position) where verdict is not null;

create table scores (
    position bigint primary key, -- The execution's sequence times a million, plus the agent's place.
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
    stands_for text -- The selector, written out. Null unless all scenarios ran to the end.
);
create index on scores (experiment, position);
create index on scores (agent, position);
create index on scores (experiment, stands_for, ran_at, launched_at);

create table agent_versions (
    agent text not null,
    version integer not null,
    sequence bigint not null,
    document json not null,
    late boolean not null,
    primary key (agent, version)
);

create table agent_labels (
    agent text not null,
    label text not null,
    version integer not null,
    primary key (agent, label)
);

create table experiments (
    id text primary key,
    sequence bigint not null,
    document json not null,
    terms json not null -- Working them out takes a pass over all scenarios, which a reader should not wait for.
);

create table keys (
    id text primary key,
    sequence bigint not null,
    document json not null
);
