-- A narrow row for each run that has a verdict, so that a large window is counted quickly.
create table run_causes (
    position bigint primary key, -- Equals runs.position.
    project text not null,
    experiment text not null,
    ran_at timestamptz not null,
    confirming boolean not null,
    scenario text not null,
    agent text not null,
    agent_version integer not null,
    repetition integer not null,
    tags text[] not null,
    outcome text not null, -- This column and the next two hold a Cause.
    key text not null,
    evaluations text[] not null
);
create index on run_causes (project, experiment, ran_at);

-- Only the executions that hold published runs, or that rejudge or retry another.
create table execution_sources (
    sequence bigint primary key, -- Equals executions.sequence.
    project text not null,
    experiment text not null,
    ran_at timestamptz not null,
    published boolean not null,
    redone boolean not null
);
create index on execution_sources (project, experiment) where published;
create index on execution_sources (project, experiment, ran_at) where redone;

-- Of several rows for one reason, the last counts.
create table named_reasons (
    sequence bigint primary key,
    execution text not null,
    project text not null,
    experiment text not null,
    reason text not null,
    kind text,
    usage json
);
create index on named_reasons (project, experiment);
create index on named_reasons (execution);

-- The slots of one execution or, given `since`, of a window. Includes those that have no verdict and no row yet.
create function slots_in_scope(of_project text, of_experiment text, of_sequence bigint, since timestamptz)
returns setof run_causes language sql stable as $$
select * from run_causes
where project = of_project and experiment = of_experiment
    and (of_sequence is null or position between of_sequence * 1000000 and of_sequence * 1000000 + 999999)
    and (since is null or (ran_at >= since and not confirming))
union all
select position, slot.project, slot.experiment, ran_at, confirming, scenario, agent, agent_version, repetition, tags,
    case when executions.status = 'running' then 'waiting' else 'unjudged' end, 'cancelled', '{}'
from executions, lateral (
    select * from runs
    where position between sequence * 1000000 and sequence * 1000000 + 999999 and (verdict is null or document is null)
    union all
    select * from unwritten_slots(sequence, 0, 999999, null, null, null)
) as slot
where executions.project = of_project and executions.experiment = of_experiment and executions.status <> 'finished'
    and (of_sequence is null or sequence = of_sequence)
    and (since is null or (ran_at >= since and confirms is null))
$$;

-- The same, but a run and its copies in rejudges and retries count once: as the newest that was judged.
create function runs_in_scope(of_project text, of_experiment text, of_sequence bigint, since timestamptz)
returns setof run_causes language sql stable as $$
with redone as (
    select ran_at from execution_sources
    where project = of_project and experiment = of_experiment and redone and ran_at >= since
)
select * from slots_in_scope(of_project, of_experiment, of_sequence, since) where ran_at not in (select * from redone)
union all
(
    select distinct on (ran_at, scenario, agent, agent_version, repetition) *
    from slots_in_scope(of_project, of_experiment, of_sequence, since)
    where exists (select from redone) and ran_at in (select * from redone)
    order by ran_at, scenario, agent, agent_version, repetition, outcome in ('unjudged', 'waiting'), position desc
)
$$;
