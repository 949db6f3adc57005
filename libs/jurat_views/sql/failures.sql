-- name: add_execution_sources*!
insert into execution_sources values (:sequence, :project, :experiment, :ran_at, :published, :redone)

-- name: add_run_causes!
-- Tags and evaluations are joined by line feeds, since Postgres has no arrays of uneven arrays.
insert into run_causes
select position, project, experiment, ran_at, confirming, scenario, agent, agent_version, repetition, split_tags(tags),
    outcome, key, split_tags(evaluations)
from unnest(
    :positions::bigint[], :projects::text[], :experiments::text[], :ran_at::timestamptz[], :confirming::boolean[],
    :scenarios::text[], :agents::text[], :versions::integer[], :repetitions::integer[], :tags::text[],
    :outcomes::text[], :keys::text[], :evaluations::text[]
) as new (position, project, experiment, ran_at, confirming, scenario, agent, agent_version, repetition, tags, outcome, key, evaluations)
on conflict (position) do update set outcome = excluded.outcome, key = excluded.key, evaluations = excluded.evaluations

-- name: add_named_reasons*!
insert into named_reasons
select :sequence, id, project, experiment, :reason, :kind, :usage from executions where id = :execution

-- name: has_published_runs
select from execution_sources where project = :project and experiment = :experiment and published limit 1

-- name: newest_ended_execution
-- A rejudge or a retry has the `ran_at` of its original.
select id from executions
where project = :project and experiment = :experiment and status <> 'running' and confirms is null
order by ran_at desc, sequence desc limit 1

-- name: execution_of_experiment
select sequence from executions where project = :project and experiment = :experiment and id = :execution

-- name: unpassed_runs
with chosen as (
    select position, agent, agent_version, outcome, key, evaluations
    from runs_in_scope(:project, :experiment, :sequence, :since)
    where (:agent::text is null or agent = :agent)
        and (:version::integer is null or agent_version = :version)
        and (:tag::text is null or :tag = any(tags))
)
select count(*) filter (where outcome = 'passed') as passed,
    json_agg(json_build_array(position, agent || '@' || agent_version, outcome, key, evaluations))
        filter (where outcome <> 'passed') as unpassed
from chosen

-- name: named_reasons
select reason, kind from named_reasons where project = :project and experiment = :experiment order by sequence

-- name: naming_usage
select usage from named_reasons where project = :project and experiment = :experiment and usage is not null

-- name: runs_at
select position, document from runs where project = :project and position = any(:positions)
