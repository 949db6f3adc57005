-- name: save_webhook!
insert into webhooks values (:id, :sequence, :deleted, :document, :project)
on conflict (id) do update set deleted = excluded.deleted, document = excluded.document

-- name: add_delivery!
insert into deliveries values (:webhook, :sequence, :document)

-- name: webhook
select id from webhooks where id = :id and project = :project

-- name: webhooks
select sequence as position, document from webhooks
where project = :project and not deleted and (:position::bigint is null or sequence > :position)
order by sequence limit :limit

-- name: deliveries
select sequence as position, document from deliveries
where webhook = :webhook and sequence < coalesce(:position::bigint, 9223372036854775807)
order by sequence desc limit :limit
