-- name: save_schedule!
insert into schedules values (:id, :sequence, :deleted, :document, :project)
on conflict (project, id) do update set deleted = excluded.deleted, document = excluded.document

-- name: save_firing!
insert into firings values (:schedule, :instant, :sequence, :document, :project)
on conflict (project, schedule, instant) do update set document = excluded.document

-- name: drop_firings!
delete from firings where project = :project and schedule = :schedule

-- name: schedules
select sequence as position, document from schedules
where project = :project and not deleted and (:position::bigint is null or sequence > :position)
order by sequence limit :limit

-- name: firings
select sequence as position, document from firings
where project = :project and schedule = :schedule and sequence < coalesce(:position::bigint, 9223372036854775807)
order by sequence desc limit :limit
