-- 9,999 copies of the ten runs, five seconds apart.
insert into run_causes
select position + n * 1000000000, project, experiment, ran_at - n * interval '5 seconds', confirming, scenario, agent,
    agent_version + n % 3, repetition, tags, outcome, case outcome when 'reason' then left(md5(n::text), 24) else key end, evaluations
from generate_series(1::bigint, 9999) as n, run_causes order by 1;

analyze
