-- A list takes a cursor and a limit first, and gives each row's `position` as the cursor that follows it.

-- name: execution
select document from executions where id = $1

-- name: executions
select sequence as position, document from executions
where ($1::bigint is null or sequence < $1)
    and ($3::text is null or experiment = $3)
    and ($4::text is null or agents @> array[$4])
    and ($5::timestamptz is null or launched_at >= $5)
    and ($6::timestamptz is null or launched_at < $6)
    and ($7::text is null or verdict = $7)
    and ($8::text is null or status = $8)
    and case when $9::text is null then confirms is null else confirms = $9 end
order by sequence desc limit $2

-- name: run
select * from runs where position = (select sequence * 1000000 + $2 from executions where id = $1) and execution = $1

-- name: execution_sequence
select sequence from executions where id = $1

-- name: runs
-- Newest first or, given the sequence of an execution as $11, all of its slots in their order.
select * from runs
where case when $11::bigint is null
        then ($1::bigint is null or -position > -$1) and document is not null and $9::text is distinct from 'pending'
            and not confirming
        else position between greatest($1 + 1, $11 * 1000000) and $11 * 1000000 + 999999 end
    -- Times have no index here, so the executions that they admit bound the positions.
    and ($6::timestamptz is null or -position <= (select min(sequence) * -1000000 from executions where launched_at >= $6))
    and ($7::timestamptz is null or -position > (select (max(sequence) + 1) * -1000000 from executions where launched_at < $7))
    and ($3::text is null or experiment = $3)
    and ($4::text is null or agent = $4)
    and ($5::integer is null or agent_version = $5)
    and ($6::timestamptz is null or launched_at >= $6)
    and ($7::timestamptz is null or launched_at < $7)
    and ($8::text is null or verdict = $8)
    and ($9::text is null or status = $9)
    and ($10::text is null or scenario = $10)
order by case when $11 is null then -position else position end limit $2

-- name: scores
select position, document from scores
where ($1::bigint is null or position < $1)
    and ($3::text is null or experiment = $3)
    and ($4::text is null or agent = $4)
    and ($5::integer is null or agent_version = $5)
    and ($6::timestamptz is null or launched_at >= $6)
    and ($7::timestamptz is null or launched_at < $7)
    and ($8::text is null or verdict = $8)
order by position desc limit $2

-- name: agents
select first.sequence as position, latest.document,
    array(select label from agent_labels l where (l.agent, l.version) = (latest.agent, latest.version) order by 1) as labels
from agent_versions first,
    lateral (select * from agent_versions where agent = first.agent and not late order by version desc limit 1) latest
where first.version = 1 and ($1::bigint is null or first.sequence > $1)
order by first.sequence limit $2

-- name: agent_versions
select sequence as position, document,
    array(select label from agent_labels l where (l.agent, l.version) = (v.agent, v.version) order by 1) as labels
from agent_versions v
where agent = $3 and ($1::bigint is null or sequence < $1)
order by version desc limit $2

-- name: experiments
select sequence as position, document from experiments
where $1::bigint is null or sequence > $1
order by sequence limit $2

-- name: keys
select sequence as position, document from keys
where $1::bigint is null or sequence > $1
order by sequence limit $2

-- name: rejections
select sequence as position, document from rejections
where $1::bigint is null or sequence < $1
order by sequence desc limit $2
