-- name: save_schedule
insert into schedules values ($1, $2, $3, $4)
on conflict (id) do update set deleted = excluded.deleted, document = excluded.document

-- name: save_firing
insert into firings values ($1, $2, $3, $4)
on conflict (schedule, instant) do update set document = excluded.document

-- name: schedules
select sequence as position, document from schedules
where not deleted and ($1::bigint is null or sequence > $1)
order by sequence limit $2

-- name: firings
select sequence as position, document from firings
where schedule = $3 and sequence < coalesce($1::bigint, 9223372036854775807)
order by sequence desc limit $2
