-- name: grid
select position, scenario, repetition, status, verdict from runs
where position between $1::bigint * 1000000 + $2::bigint and $1 * 1000000 + 999999
    and ($4::text is null or agent = $4)
    and ($5::integer is null or agent_version = $5)
    and ($6::text is null or scenario = $6 or starts_with(scenario, $6 || '-')) -- Imported ids end in a hash.
    and ($7::text is null or verdict = $7)
    and ($8::boolean is null or (status = any($9::text[])) = $8)
order by position limit $3
