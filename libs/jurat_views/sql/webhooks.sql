-- name: save_webhook!
insert into webhooks values (:id, :sequence, :deleted, :document, :project)
on conflict (id) do update set deleted = excluded.deleted, document = excluded.document

-- name: add_delivery!
with earlier as (
    update deliveries set waiting_message = null where webhook = :webhook and waiting_message = :message_id
)
insert into deliveries values (:webhook, :sequence, :document, case when :outcome::text = 'retrying' then :message_id end)

-- name: webhook
select document from webhooks where id = :id and project = :project

-- name: webhooks
select w.sequence as position, w.document, d.document as delivery, d.waiting_message is not null as waiting
from webhooks w
left join lateral (select * from deliveries where webhook = w.id order by sequence desc limit 1) d on true
where w.project = :project and not w.deleted and (:position::bigint is null or w.sequence > :position)
order by w.sequence limit :limit

-- name: deliveries
select d.sequence as position, d.document as delivery, d.waiting_message is not null and not w.deleted as waiting
from deliveries d join webhooks w on w.id = d.webhook
where d.webhook = :webhook and d.sequence < coalesce(:position::bigint, 9223372036854775807)
order by d.sequence desc limit :limit
