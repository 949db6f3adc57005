-- name: add_plan
insert into plans values ($1, $2, $3, $4)

-- name: add_outcomes
insert into outcomes select * from unnest($1::bigint[], $2::text[], $3::float8[], $4::float8[], $5::float8[])
on conflict do nothing

-- name: sheet
select plans.*, decided.*
from executions join plans using (sequence)
cross join lateral (
    select array_agg(position % 1000000 order by position) as slots,
        array_agg(mark order by position) as marks,
        array_agg(seconds order by position) as seconds,
        array_agg(cost order by position) as costs,
        array_agg(judged_score order by position) as scores
    from outcomes where position between sequence * 1000000 and sequence * 1000000 + 999999
) as decided
where id = $1

-- name: rounds
select document from executions where confirms = $1 order by sequence

-- name: confirming_runs
select agent || '@' || agent_version as agent, scenario, count(*) filter (where runs.verdict = 'pass') as passed, count(*) as runs,
    min(id || '-' || position % 1000000) filter (where runs.verdict <> 'pass') as failed_run
from executions join runs on position between sequence * 1000000 and sequence * 1000000 + 999999
where confirms = $1 and (runs.verdict in ('pass', 'fail') or (runs.verdict = 'none' and runs.status = any($2)))
group by 1, 2 order by 1, 2
