-- name: pages_without_facts
select unnest(:digests::text[]) as digest except select digest from page_facts where digest = any(:digests)

-- name: add_page_facts*!
insert into page_facts values (:digest, :facts)

-- name: page_facts
select digest, facts from page_facts where digest = any(:digests::text[])
