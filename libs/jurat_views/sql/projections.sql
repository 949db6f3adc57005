-- name: add_execution
insert into executions values ($1, $2, $3, $4, 'running', null, $5, $6, $7, $8, $9)

-- name: add_slots
insert into runs
select
    $1::bigint * 1000000 + ((scenario.n - 1) * cardinality($5::text[]) + agent.n - 1) * $7::integer + repetition - 1,
    $2, $3, scenario.id, agent.id, agent.version, repetition, $8, 'pending', null, null, $9
from unnest($4::text[]) with ordinality as scenario (id, n),
    unnest($5::text[], $6::integer[]) with ordinality as agent (id, version, n),
    generate_series(1, $7::integer) as repetition

-- name: load_executions
select sequence, document from executions where id = any($1)

-- name: store_executions
update executions set status = new.status, verdict = new.verdict, document = new.document::json
from unnest($1::text[], $2::text[], $3::text[], $4::text[]) as new (id, status, verdict, document)
where executions.id = new.id and executions.id = any($1)

-- name: load_runs
select * from runs where position = any($1)

-- name: store_runs
update runs set status = new.status, verdict = new.verdict, document = new.document::json
from unnest($1::bigint[], $2::text[], $3::text[], $4::text[]) as new (position, status, verdict, document)
where runs.position = new.position and runs.position = any($1)

-- name: close_slots
update runs set status = 'cancelled', verdict = 'none'
where position between $1::bigint * 1000000 and $1::bigint * 1000000 + 999999 and document is null

-- name: add_score
insert into scores values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)

-- name: save_agent_version
insert into agent_versions values ($1, $2, $3, $4, $5)
on conflict (agent, version) do update set document = excluded.document, late = excluded.late

-- name: save_agent_label
insert into agent_labels values ($1, $2, $3)
on conflict (agent, label) do update set version = excluded.version

-- name: save_experiment
insert into experiments values ($1, $2, $3, $4)
on conflict (id) do update set document = excluded.document, terms = excluded.terms

-- name: save_key
insert into keys values ($1, $2, $3)
on conflict (id) do update set document = excluded.document

-- name: add_rejection
insert into rejections values ($1, $2)

-- name: delete_execution
with no_runs as (delete from runs where position between $1::bigint * 1000000 and $1::bigint * 1000000 + 999999),
    no_results as (delete from results where position between $1::bigint * 1000000000 and $1::bigint * 1000000000 + 999999999),
    no_outcomes as (delete from outcomes where position between $1::bigint * 1000000 and $1::bigint * 1000000 + 999999),
    no_plan as (delete from plans where sequence = $1),
    no_scores as (delete from scores where position between $1::bigint * 1000000 and $1::bigint * 1000000 + 999999)
delete from executions where sequence = $1
