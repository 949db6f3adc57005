-- name: grid_of
select sequence, exists(
    select from runs where scenario = $2 and position between sequence * 1000000 and sequence * 1000000 + 999999
) as has_scenario
from executions where id = $1

-- name: grid
select position, scenario, repetition, status, verdict from runs
where position between $1::bigint * 1000000 + $2::bigint and $1 * 1000000 + 999999
    and ($4::text is null or agent = $4)
    and ($5::integer is null or agent_version = $5)
    and ($6::text is null or case when $7::boolean then scenario = $6 else starts_with(scenario, $6 || '-') end)
    and ($8::text is null or verdict = $8)
    and ($9::boolean is null or (status = any($10::text[])) = $9)
order by position limit $3
