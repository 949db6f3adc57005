-- name: pool_runs!
with stored as (
    insert into pooled_runs as known
    select pooled_as, new.scenario, new.repetition, project, experiment, agent_ids[1], agent_versions[1], ran_at, id,
        new.outcome, new.outdated, new.cause, left(digests[new.position % 1000000 / repetitions + 1], 12), new.judge
    from unnest(
        :positions::bigint[], :scenarios::text[], :repetitions::integer[], :outcomes::text[], :outdated::boolean[], :causes::text[], :judges::text[]
    ) as new (position, scenario, repetition, outcome, outdated, cause, judge)
    join executions on executions.sequence = new.position / 1000000 join plans using (sequence)
    on conflict (pooled_as, scenario, repetition) do update set
        execution = excluded.execution, digest = excluded.digest, judge = excluded.judge, outdated = known.outdated or excluded.outdated,
        outcome = case when known.outdated and excluded.outcome = 'passed' then known.outcome else excluded.outcome end,
        cause = case when known.outdated and excluded.outcome = 'passed' then known.cause else excluded.cause end
    returning project, experiment, agent
)
insert into pools select distinct * from stored on conflict do nothing

-- name: unpool!
with no_runs as (delete from pooled_runs where pooled_as = :id)
update pooled_runs set outcome = 'unjudged', cause = 'the execution that judged it again was deleted'
where pooled_as = (select pooled_as from executions where id = :id) and pooled_as <> :id and execution = :id

-- name: all_pools
select project, experiment, agent from pools

-- name: monitors
select document, monitor from experiments where project = :project and monitor is not null

-- name: newest_pooled
select execution, at from pooled_runs
where project = :project and experiment = :experiment and agent = :agent order by at desc limit 1

-- name: pooled_counts
select agent_version, outcome, digest, judge, count(*) as runs, max(at) as at, max(execution collate "C") as execution,
    count(*) filter (where at < :overdue) as overdue
from pooled_runs
where project = :project and experiment = :experiment and agent = :agent and at >= :since
group by agent_version, outcome, digest, judge

-- name: base_counts
-- Counts the last window of the version that had the newest run before a time, among earlier versions.
with base as (
    select agent_version, at from pooled_runs
    where project = :project and experiment = :experiment and agent = :agent and agent_version < :version and at < :before
    order by at desc limit 1
)
select agent_version, outcome, count(*) as runs
from base join pooled_runs as run using (agent_version)
where project = :project and experiment = :experiment and agent = :agent and run.at > base.at - :window::interval
    and outcome <> 'waiting'
group by agent_version, outcome

-- name: unjudged_causes
select cause, count(*) as runs from pooled_runs
where project = :project and experiment = :experiment and agent = :agent and at >= :since
    and outcome = 'unjudged' and agent_version = :version
group by cause order by runs desc, cause limit 5

-- name: oldest_pooled
select at from pooled_runs
where project = :project and experiment = :experiment and agent = :agent and at >= :since order by at limit 1

-- name: pooled_rates
select date_bin(:step::interval, at, :since) as start, agent_version, outcome, count(*) as runs from pooled_runs
where project = :project and experiment = :experiment and agent = :agent and at >= :since and outcome <> 'waiting'
group by 1, 2, 3
