-- name: save_webhook
insert into webhooks values ($1, $2, $3, $4)
on conflict (id) do update set deleted = excluded.deleted, document = excluded.document

-- name: add_delivery
insert into deliveries values ($1, $2, $3)

-- name: webhook
select id from webhooks where id = $1

-- name: webhooks
select sequence as position, document from webhooks
where not deleted and ($1::bigint is null or sequence > $1)
order by sequence limit $2

-- name: deliveries
select sequence as position, document from deliveries
where webhook = $3 and sequence < coalesce($1::bigint, 9223372036854775807)
order by sequence desc limit $2
