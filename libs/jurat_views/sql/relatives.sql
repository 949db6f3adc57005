-- name: base_candidates
select found.* from unnest(:agents::text[]) as asked (id), lateral (
    select execution, agent, agent_version, base_selector, stands_for is not null as is_full, ran_at, launched_at, revision
    from scores
    where project = :project and experiment = :experiment and agent = asked.id and base_selector is not null and ran_at < :before
    order by ran_at desc limit :limit
) as found

-- name: children
select document from executions where parent = :execution and project = :project order by sequence desc limit :limit

-- name: kept_executions
select id from executions where id = any(:ids::text[]) and project = :project
