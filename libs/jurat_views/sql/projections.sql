-- name: add_execution*!
insert into executions values (:id, :sequence, :experiment, :agent_filters, 'running', null, :launched_at, :document, :experiment_digest, :ran_at, :confirms, :project,
    :unlisted, :parent)

-- name: write_slots!
insert into runs select slots.*
from unnest(:sequences::bigint[], :last_slots::bigint[]) as block (sequence, last_slot),
    unwritten_slots(block.sequence, 0, block.last_slot, null, null, null) as slots

-- name: load_executions
select sequence, document from executions where id = any(:ids)

-- name: store_executions!
update executions set status = new.status, verdict = new.verdict, document = new.document::json
from unnest(:keys::text[], :statuses::text[], :verdicts::text[], :documents::text[]) as new (id, status, verdict, document)
where executions.id = new.id and executions.id = any(:keys)

-- name: load_runs
select * from runs where position = any(:positions)

-- name: store_runs!
update runs set status = new.status, verdict = new.verdict, document = new.document::json, tags = split_tags(new.tags)
from unnest(:keys::bigint[], :statuses::text[], :verdicts::text[], :documents::text[], :tags::text[]) as new (position, status, verdict, document, tags)
where runs.position = new.position and runs.position = any(:keys)

-- name: close_slots!
update runs set status = 'cancelled', verdict = 'none'
where position between :sequence::bigint * 1000000 and :sequence::bigint * 1000000 + 999999 and document is null

-- name: add_score*!
insert into scores values (:position, :execution, :experiment, :agent, :agent_version, :launched_at, :verdict, :pass_rate, :mean_score, :document, :ran_at, :stands_for, :project,
    :base_selector, :revision)

-- name: save_agent_version!
insert into agent_versions values (:id, :version, :sequence, :document, :late, :project)
on conflict (project, agent, version) do update set document = excluded.document, late = excluded.late

-- name: save_agent_label!
insert into agent_labels values (:agent, :label, :version, :project)
on conflict (project, agent, label) do update set version = excluded.version

-- name: delete_agent_label!
delete from agent_labels where (project, agent, label) = (:project, :agent, :label)

-- name: delete_experiment!
delete from experiments where (project, id) = (:project, :experiment)

-- name: save_experiment!
insert into experiments values (:id, :sequence, :document, :terms, :project, :monitor)
on conflict (project, id) do update set document = excluded.document, terms = excluded.terms, monitor = excluded.monitor

-- name: save_key!
insert into keys values (:id, :sequence, :document, :limited_to)
on conflict (id) do update set document = excluded.document

-- name: add_rejection!
insert into rejections values (:sequence, :document, :project, :digest, 1, :at)

-- name: repeat_rejection!
update rejections set sequence = :sequence, count = count + 1, last_at = :at where project = :project and digest = :digest

-- name: delete_execution!
with no_runs as (delete from runs where position between :sequence::bigint * 1000000 and :sequence::bigint * 1000000 + 999999),
    no_results as (delete from results where position between :sequence::bigint * 1000000000 and :sequence::bigint * 1000000000 + 999999999),
    no_outcomes as (delete from outcomes where position between :sequence::bigint * 1000000 and :sequence::bigint * 1000000 + 999999),
    no_causes as (delete from run_causes where position between :sequence::bigint * 1000000 and :sequence::bigint * 1000000 + 999999),
    no_source as (delete from execution_sources where sequence = :sequence),
    no_names as (delete from named_reasons where execution = (select id from executions where sequence = :sequence)),
    no_plan as (delete from plans where sequence = :sequence),
    no_scores as (delete from scores where position between :sequence::bigint * 1000000 and :sequence::bigint * 1000000 + 999999)
delete from executions where sequence = :sequence
