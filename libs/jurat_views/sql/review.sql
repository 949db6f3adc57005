-- name: store_results!
insert into results
select new.*, (
    select concat_ws(' ', extract(epoch from executions.ran_at), agent, agent_version, repetition)
    from runs join executions on executions.id = runs.execution where runs.position = new.position / 1000
)
from unnest(:positions::bigint[], :experiments::text[], :scenarios::text[], :evaluations::text[], :failed::boolean[], :split::boolean[], :agreed::boolean[], :projects::text[]) as new (position)
on conflict (position) do update set agreed = excluded.agreed

-- name: drop_results!
delete from results where position = any(:positions)

-- name: reviewed_experiment
select id from experiments where id = :id and project = :project

-- name: results
select results.position, runs.document
from results join runs on runs.position = results.position / 1000
where (:position::bigint is null or results.position < :position)
    and results.project = :project and results.experiment = :experiment
    and case :only::text when 'failed' then failed when 'split' then split when 'labelled' then agreed is not null else true end
    and (:scenario::text is null or results.scenario = :scenario)
    and (:evaluation::text is null or evaluation = :evaluation)
order by results.position desc limit :limit

-- name: agreement
select row_number() over (order by count(*) filter (where not agreed) desc, scenario, evaluation) as position,
    scenario,
    evaluation,
    count(*) filter (where agreed) as "right",
    count(*) filter (where not agreed) as wrong,
    count(*) filter (where not agreed and not failed) as false_passes,
    count(*) filter (where not agreed and failed) as false_fails
from results where project = :project and experiment = :experiment and agreed is not null
group by scenario, evaluation
order by 1 offset coalesce(:position::bigint, 0) limit :limit

-- name: failing_evaluations
select ranked.*, runs.execution || '-' || runs.position % 1000000 as latest_run
from (
    select row_number() over (order by failures desc, scenario, evaluation) as position, scenario, evaluation, failures
    from failures where project = :project and experiment = :experiment and failures > 0
    order by failures desc, scenario, evaluation offset coalesce(:position::bigint, 0) limit :limit
) as ranked
join runs on runs.position = (
    select position / 1000 from results
    where (experiment, scenario, evaluation) = (:experiment, ranked.scenario, ranked.evaluation) and project = :project and failed
    order by position desc limit 1
)
order by ranked.position
