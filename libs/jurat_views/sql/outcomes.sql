-- name: add_plan
insert into plans values ($1, $2, $3, $4)

-- name: add_outcomes
insert into outcomes select * from unnest($1::bigint[], $2::text[], $3::float8[], $4::float8[])
on conflict do nothing

-- name: sheet
select plans.*, decided.*
from executions join plans using (sequence)
cross join lateral (
    select array_agg(position % 1000000 order by position) as slots,
        array_agg(mark order by position) as marks,
        array_agg(seconds order by position) as seconds,
        array_agg(cost order by position) as costs
    from outcomes where position between sequence * 1000000 and sequence * 1000000 + 999999
) as decided
where id = $1
