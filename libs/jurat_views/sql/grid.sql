-- name: grid_of
select sequence, coalesce(:scenario::text is not null and :scenario = any(scenarios), false) as has_scenario
from executions join plans using (sequence) where id = :execution and project = :project

-- name: grid
with slots as not materialized (
    select * from runs where position between :sequence::bigint * 1000000 + :first::bigint and :sequence * 1000000 + :last::bigint
    union all
    select * from unwritten_slots(:sequence, :first_unwritten::bigint, :last, :scenario::text, :scenarios::bigint, :tag::text)
)
select position, scenario, repetition, status, verdict from slots
where (:agent::text is null or agent = :agent)
    and (:version::integer is null or agent_version = :version)
    and (:scenario is null or case when :exact::boolean then scenario = :scenario else starts_with(scenario, :scenario || '-') end)
    and (:tag is null or :tag = any(tags))
    and (:verdict::text is null or verdict = :verdict)
    and (:is_fault::boolean is null or (status = any(:faults::text[])) = :is_fault)
order by case when :backwards::boolean then position end desc, position limit :limit
