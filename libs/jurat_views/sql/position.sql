-- name: lock_schema$
select pg_advisory_xact_lock(hashtext(:schema))

-- name: has_position$
select to_regclass('position') is not null

-- name: get_position
select sequence, event_id, whole_at, recovery from position

-- name: set_position^
update position set sequence = :sequence, event_id = :event_id returning sequence, event_id, whole_at, recovery

-- name: start_position!
insert into position values (0, '', :whole_at, :recovery)

-- name: schemas
-- Release 0.1.0 named its schema just 'jurat'.
select nspname as name from pg_namespace where nspname ~ '^jurat(_[0-9a-f]{16}(_next)?)?$' order by oid desc
