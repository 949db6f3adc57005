-- name: executions_by_agents
-- Unlike `executions`, this includes confirming re-runs.
select sequence, document from executions
where project = :project and experiment = :experiment and agents && :agents::text[] and (:before::bigint is null or sequence < :before)
order by sequence desc limit :limit

-- name: slot_verdicts
select sequence, scenarios, digests, slots.passed, slots.decided
from executions join plans using (sequence), lateral (
    select array_agg(position % 1000000) filter (where runs.verdict = 'pass') as passed, array_agg(position % 1000000) as decided
    from runs where position between sequence * 1000000 and sequence * 1000000 + 999999 and runs.verdict is not null
) as slots
where sequence = any(:sequences::bigint[]) and project = :project
order by sequence
