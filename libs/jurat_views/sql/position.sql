-- name: take_turn
select pg_advisory_xact_lock(7433)

-- name: has_position
select to_regclass('jurat.position') is not null

-- name: get_position
select sequence, event_id, whole_at, layout from position

-- name: set_position
update position set sequence = $1, event_id = $2

-- name: drop_all
drop schema if exists jurat cascade;
create schema jurat

-- name: start_position
insert into position values (0, '', $1, $2)
