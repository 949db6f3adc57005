-- name: store_results
insert into results
select new.*, (
    select concat_ws(' ', extract(epoch from executions.ran_at), agent, agent_version, repetition)
    from runs join executions on executions.id = runs.execution where runs.position = new.position / 1000
)
from unnest($1::bigint[], $2::text[], $3::text[], $4::text[], $5::boolean[], $6::boolean[], $7::boolean[]) as new (position)
on conflict (position) do update set agreed = excluded.agreed

-- name: drop_results
delete from results where position = any($1)

-- name: reviewed_experiment
select id from experiments where id = $1

-- name: results
select results.position, runs.document
from results join runs on runs.position = results.position / 1000
where ($1::bigint is null or results.position < $1)
    and results.experiment = $3
    and case $4::text when 'failed' then failed when 'split' then split when 'labelled' then agreed is not null else true end
    and ($5::text is null or results.scenario = $5)
    and ($6::text is null or evaluation = $6)
order by results.position desc limit $2

-- name: agreement
select row_number() over (order by count(*) filter (where not agreed) desc, scenario, evaluation) as position,
    scenario,
    evaluation,
    count(*) filter (where agreed) as "right",
    count(*) filter (where not agreed) as wrong,
    count(*) filter (where not agreed and not failed) as false_passes,
    count(*) filter (where not agreed and failed) as false_fails
from results where experiment = $3 and agreed is not null
group by scenario, evaluation
order by 1 offset coalesce($1::bigint, 0) limit $2

-- name: failing_evaluations
select ranked.*, runs.execution || '-' || runs.position % 1000000 as latest_run
from (
    select row_number() over (order by failures desc, scenario, evaluation) as position, scenario, evaluation, failures
    from failures where experiment = $3 and failures > 0
    order by failures desc, scenario, evaluation offset coalesce($1::bigint, 0) limit $2
) as ranked
join runs on runs.position = (
    select position / 1000 from results
    where (experiment, scenario, evaluation) = ($3, ranked.scenario, ranked.evaluation) and failed
    order by position desc limit 1
)
order by ranked.position
