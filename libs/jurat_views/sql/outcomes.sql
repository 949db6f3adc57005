-- name: outcomes
-- Documents come whole: Postgres cannot take apart one that holds a NUL.
select document from runs
where position between $1::bigint * 1000000 and $1::bigint * 1000000 + 999999 and position >= $1 * 1000000 + $2::bigint
order by position limit $3
