-- name: scenarios_by_tag
-- The tag is null for the scenarios that have none. There is no row if no scenario has a tag.
select tag, count(*) as scenarios
from executions join plans using (sequence), unnest(plans.tags) as joined left join unnest(split_tags(joined)) as tag on true
where id = :execution and project = :project and (:tag::text is null or tag = :tag)
group by tag

-- name: verdicts_by_tag
select tag, position % 1000000 / :repetitions::integer % :agents::integer as agent,
    count(*) filter (where runs.verdict = 'pass') as passed,
    count(*) filter (where runs.verdict = 'fail') as failed,
    count(*) filter (where runs.verdict = 'none' and runs.status = any(:faults::text[])) as agent_faults,
    count(*) filter (where runs.verdict = 'none' and runs.status <> all(:faults)) as unjudged
from executions join runs on position between sequence * 1000000 and sequence * 1000000 + 999999
    left join unnest(runs.tags) as tag on true
where id = :execution and executions.project = :project and runs.verdict is not null and (:tag::text is null or tag = :tag)
group by 1, 2
