-- name: pool_runs!
with stored as (
    insert into pooled_runs
    select new.position, new.scenario, new.repetition, project, experiment, agent_ids[1], agent_versions[1], ran_at, id,
        new.outcome, new.outdated, new.cause, left(digests[new.position % 1000000 / repetitions + 1], 12), new.judge
    from unnest(
        :positions::bigint[], :scenarios::text[], :repetitions::integer[], :outcomes::text[], :outdated::boolean[], :causes::text[], :judges::text[]
    ) as new (position, scenario, repetition, outcome, outdated, cause, judge)
    join executions on executions.sequence = new.position / 1000000 join plans using (sequence)
    on conflict (position) do update set outcome = excluded.outcome, outdated = excluded.outdated, cause = excluded.cause
    returning project, experiment, agent
)
insert into pools select distinct * from stored on conflict do nothing

-- name: choose_among_copies!
-- Of a run and its copies, count the newest that was judged. None passes once one of them is outdated.
with copies as (
    select position, scenario, repetition, outcome, bool_or(outdated) over (partition by scenario, repetition) as outdated
    from pooled_runs where project = :project and experiment = :experiment and agent = :agent and at = :at
), ranked as (
    select position, 1 < row_number() over (
        partition by scenario, repetition
        order by outdated and outcome = 'passed', outcome = 'waiting', outcome = 'unjudged', position desc
    ) as replaced
    from copies
)
update pooled_runs as run set replaced = ranked.replaced from ranked
where run.position = ranked.position and run.replaced <> ranked.replaced

-- name: unpool!
delete from pooled_runs where position between :sequence::bigint * 1000000 and :sequence::bigint * 1000000 + 999999

-- name: all_pools
select project, experiment, agent from pools

-- name: monitors
select document, monitor from experiments where project = :project and monitor is not null

-- name: newest_pooled
select execution, at from counted_runs
where project = :project and experiment = :experiment and agent = :agent order by at desc limit 1

-- name: pooled_counts
select agent_version, outcome, digest, judge, count(*) as runs, max(at) as at, max(execution collate "C") as execution,
    count(*) filter (where at < :overdue) as overdue
from counted_runs
where project = :project and experiment = :experiment and agent = :agent and at >= :since
group by agent_version, outcome, digest, judge

-- name: base_counts
-- Counts the last window of the version that had the newest run before a time, among earlier versions.
with base as (
    select agent_version, at from counted_runs
    where project = :project and experiment = :experiment and agent = :agent and agent_version < :version and at < :before
    order by at desc limit 1
)
select agent_version, outcome, count(*) as runs
from base join counted_runs as run using (agent_version)
where project = :project and experiment = :experiment and agent = :agent and run.at > base.at - :window::interval
    and outcome <> 'waiting'
group by agent_version, outcome

-- name: unjudged_causes
select cause, count(*) as runs from counted_runs
where project = :project and experiment = :experiment and agent = :agent and at >= :since
    and outcome = 'unjudged' and agent_version = :version
group by cause order by runs desc, cause limit 5

-- name: oldest_pooled
select at from counted_runs
where project = :project and experiment = :experiment and agent = :agent and at >= :since order by at limit 1

-- name: pooled_rates
select date_bin(:step::interval, at, :since) as start, agent_version, outcome, count(*) as runs from counted_runs
where project = :project and experiment = :experiment and agent = :agent and at >= :since and outcome <> 'waiting'
group by 1, 2, 3

-- name: newest_not_passed
select runs.position, runs.document from (
    select position, at from counted_runs
    where project = :project and experiment = :experiment and agent = :agent and at >= :since
        and outcome <> 'passed' and outcome <> 'waiting'
    order by at desc, position desc limit :most
) as newest join runs using (position)
order by newest.at desc, position desc
