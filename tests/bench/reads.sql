-- 20,000 later executions, a minute apart. Each is a copy of the one of `live`, or every 220th of the one of `exp`.
-- The first 8,000 get other names: values that are common, and yet far from the newest rows.
create temporary table copies as
select 1000000 + n as copy_sequence, 'copy' || n as copy_id, launched_at + n * interval '1 minute' as copied_at,
    sequence as source, (1000000 + n - sequence) * 1000000 as shift,
    case when n < 8000 then 'old-' else '' end as age
from generate_series(1::bigint, 20000) as n
join executions on experiment = case n % 220 when 0 then 'exp' else 'live' end;
analyze;

insert into executions
select copy_id, copy_sequence, age || experiment, array(select age || unnest(agents)), status, verdict, copied_at,
    replace(document::text, id, copy_id)::json, experiment_digest, copied_at, null, project
from copies join executions on sequence = source order by copy_sequence;

insert into plans
select copy_sequence, agents, scenarios, digests, agent_ids, agent_versions, repetitions, total
from copies join plans on sequence = source;

insert into runs
select position + shift, copy_id, age || experiment, scenario, age || agent, agent_version, repetition, copied_at,
    status, verdict, document, confirming, project
from copies join runs on position / 1000000 = source order by 1;

-- The newest execution has 100,000 slots that wait for their turn.
insert into executions
select 'waiting', 1020001, experiment, agents, 'running', null, now() + interval '1 month', document, null, now(), null, project
from executions where id = 'copy19800';
insert into plans
select 1020001, agents, scenarios, digests, agent_ids[:1], agent_versions[:1], 100000 / cardinality(scenarios), 100000
from plans where sequence = 1019800;

insert into outcomes
select position + shift, mark, seconds, cost from copies join outcomes on position / 1000000 = source order by 1;

insert into results
select position + shift * 1000, age || experiment, scenario, evaluation, failed, split, null, project
from copies join results on position / 1000000000 = source order by 1;

insert into scores
select position + shift, copy_id, age || experiment, age || agent, agent_version, copied_at, verdict, pass_rate, mean_score,
    document, copied_at, stands_for, project
from copies join scores on position / 1000000 = source order by 1;

analyze
