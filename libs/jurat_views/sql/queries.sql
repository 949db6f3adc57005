-- name: execution
select sequence, document from executions where id = :id and project = :project

-- name: executions
-- Every list query pages like this: pass the last row's position to get the next page.
select sequence as position, document from executions
where project = :project and unlisted = :published
    and (:position::bigint is null or sequence < :position)
    and (:experiment::text is null or experiment = :experiment)
    and (:agent::text is null or agents @> array[:agent])
    and (:since::timestamptz is null or launched_at >= :since)
    and (:until::timestamptz is null or launched_at < :until)
    and (:verdict::text is null or verdict = :verdict)
    and (:status::text is null or status = :status)
    and case when :confirms::text is null then confirms is null else confirms = :confirms end
order by sequence desc limit :limit

-- name: run
select run.* from executions, lateral (
    select * from runs where position = sequence * 1000000 + :slot and execution = :execution
    union all
    select * from unwritten_slots(sequence, :slot, :slot, null, 1, null)
) as run
where id = :execution and executions.project = :project

-- name: slots
-- Includes the slots that have no row in runs yet.
select * from (
    (
        select * from runs
        where position between greatest(:position::bigint + 1, :sequence::bigint * 1000000) and :sequence * 1000000 + 999999
            and (:agent::text is null or agent = :agent)
            and (:version::integer is null or agent_version = :version)
            and (:verdict::text is null or verdict = :verdict)
            and (:status::text is null or status = :status)
            and (:scenario::text is null or scenario = :scenario)
            and (:tag::text is null or :tag = any(tags))
        order by position limit :limit::bigint
    )
    union all
    select * from unwritten_slots(:sequence, :position + 1 - :sequence * 1000000, 999999, :scenario, :limit + 1, :tag)
    where (:agent is null or agent = :agent)
        and (:version is null or agent_version = :version)
        and (:verdict is null or verdict = :verdict)
        and (:status is null or status = :status)
        and (:scenario is null or scenario = :scenario)
) as slots
where (:experiment::text is null or experiment = :experiment)
    and (:since::timestamptz is null or launched_at >= :since)
    and (:until::timestamptz is null or launched_at < :until)
order by position limit :limit

-- name: runs
-- runs.launched_at has no index, so since and until are also turned into bounds on position.
select * from runs
where (:position::bigint is null or -position > -:position) and project = :project and document is not null and not confirming
    and :status::text is distinct from 'pending'
    and (:since::timestamptz is null or -position <= (select min(sequence) * -1000000 from executions where launched_at >= :since))
    and (:until::timestamptz is null or -position > (select (max(sequence) + 1) * -1000000 from executions where launched_at < :until))
    and (:experiment::text is null or experiment = :experiment)
    and (:agent::text is null or agent = :agent)
    and (:version::integer is null or agent_version = :version)
    and (:since is null or launched_at >= :since)
    and (:until is null or launched_at < :until)
    and (:verdict::text is null or verdict = :verdict)
    and (:status is null or status = :status)
    and (:scenario::text is null or scenario = :scenario)
    and (:tag::text is null or :tag = any(tags))
order by -position limit :limit

-- name: scores
select position, document from scores
where project = :project
    and (:position::bigint is null or position < :position)
    and (:experiment::text is null or experiment = :experiment)
    and (:agent::text is null or agent = :agent)
    and (:version::integer is null or agent_version = :version)
    and (:since::timestamptz is null or launched_at >= :since)
    and (:until::timestamptz is null or launched_at < :until)
    and (:verdict::text is null or verdict = :verdict)
order by position desc limit :limit

-- name: agents
select first.sequence as position, latest.document,
    array(select label from agent_labels l where (l.project, l.agent, l.version) = (:project, latest.agent, latest.version) order by 1) as labels
from agent_versions first,
    lateral (select * from agent_versions where (project, agent) = (:project, first.agent) and not late order by version desc limit 1) latest
where first.project = :project and first.version = 1 and (:position::bigint is null or first.sequence > :position)
order by first.sequence limit :limit

-- name: agent_versions
select sequence as position, document,
    array(select label from agent_labels l where (l.project, l.agent, l.version) = (:project, v.agent, v.version) order by 1) as labels
from agent_versions v
where project = :project and agent = :agent and (:position::bigint is null or sequence < :position)
order by version desc limit :limit

-- name: agent_labels
select agent, label, version from agent_labels where project = :project and agent = any(:agents) order by label

-- name: experiments
select sequence as position, document from experiments
where project = :project and (:position::bigint is null or sequence > :position)
order by sequence limit :limit

-- name: keys
select sequence as position, document from keys
where (:limited_to::text is null or limited_to = :limited_to) and (:position::bigint is null or sequence > :position)
order by sequence limit :limit

-- name: rejections
select sequence as position, document, count, last_at from rejections
where project = :project and (:position::bigint is null or sequence < :position)
order by sequence desc limit :limit

-- name: projects
select project from experiments union select project from agent_versions order by project
