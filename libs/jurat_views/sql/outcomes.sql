-- name: add_plan*!
insert into plans values (:sequence, :agents, :scenarios, :digests, :agent_ids, :agent_versions, :repetitions, :total, :tags)

-- name: add_outcomes!
insert into outcomes select * from unnest(:positions::bigint[], :marks::text[], :seconds::float8[], :costs::float8[], :scores::float8[])
on conflict do nothing

-- name: outcome_table
select plans.agents, plans.scenarios, plans.digests, plans.tags, decided.*
from executions join plans using (sequence)
cross join lateral (
    select array_agg(position % 1000000 order by position) as slots,
        array_agg(mark order by position) as marks,
        array_agg(seconds order by position) as seconds,
        array_agg(cost order by position) as costs,
        array_agg(judged_score order by position) as scores
    from outcomes where position between sequence * 1000000 and sequence * 1000000 + 999999
) as decided
where id = :id and project = :project

-- name: rounds
select document from executions where confirms = :execution and project = :project order by sequence

-- name: confirming_runs
select agent || '@' || agent_version as agent, scenario, count(*) filter (where runs.verdict = 'pass') as passed, count(*) as runs,
    min(id || '-' || position % 1000000) filter (where runs.verdict <> 'pass') as failed_run
from executions join runs on position between sequence * 1000000 and sequence * 1000000 + 999999
where confirms = :execution and executions.project = :project and (runs.verdict in ('pass', 'fail') or (runs.verdict = 'none' and runs.status = any(:faults)))
group by 1, 2 order by 1, 2
