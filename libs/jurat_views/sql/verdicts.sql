-- name: experiments_for_verdicts
select sequence, document, terms, exists(select from scores where project = :project and experiment = id and stands_for = :selector) as tested,
    monitor is not null as is_monitored, array(select agent from pools where project = :project and experiment = id) as pooled_agents
from experiments
where project = :project and (:experiment::text is null or id = :experiment)
order by sequence

-- name: newest_standing
select asked.experiment, asked.selector, newest.position, executions.document, executions.experiment_digest
from unnest(:experiments::text[], :selectors::text[]) as asked (experiment, selector)
cross join lateral (
    select position, execution from scores
    where project = :project and experiment = asked.experiment and stands_for = asked.selector
    order by ran_at desc, launched_at desc, execution collate "C" desc, position desc limit 1
) as newest
join executions on executions.id = newest.execution

-- name: launched_with
select experiment, array_agg(distinct stands_for) as selectors from scores
where project = :project and experiment = any(:experiments) and stands_for is not null
group by experiment
