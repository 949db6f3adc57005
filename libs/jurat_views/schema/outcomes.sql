create table plans (
    sequence bigint primary key, -- Equals executions.sequence.
    agents json not null,
    scenarios text[] not null,
    digests text[] not null,
    agent_ids text[] not null,
    agent_versions integer[] not null,
    repetitions integer not null,
    total integer not null,
    tags text[] -- For each scenario, its tags with a line feed between them. Null if no scenario has any.
);
-- Turn off compression, which would take most of the time of storing a large launch.
alter table plans alter digests set storage external, alter scenarios set storage external;

create function split_tags(joined text) returns text[] language sql immutable as $$
select string_to_array(coalesce(joined, ''), chr(10))
$$;

-- Computes rows for the slots from first_slot to last_slot that are not in runs yet.
-- Covers the scenarios whose id starts with prefix or, if prefix is null, the first most_scenarios scenarios.
-- Given a tag, it skips the scenarios that lack it.
create function unwritten_slots(of_sequence bigint, first_slot bigint, last_slot bigint, prefix text, most_scenarios bigint, tag text)
returns setof runs language sql stable as $$
select origin + slot, executions.id, experiment, scenario.id,
    agent_ids[slot / repetitions % cardinality(agent_ids) + 1], agent_versions[slot / repetitions % cardinality(agent_ids) + 1],
    (slot % repetitions + 1)::integer, launched_at,
    case when status = 'running' then 'pending' else 'cancelled' end, case when status <> 'running' then 'none' end,
    null::json, confirms is not null, project, scenario.tags
from executions join plans using (sequence),
    lateral (select sequence * 1000000 as origin, cardinality(agent_ids) * repetitions as width) as shape,
    lateral (
        select greatest(first_slot, max(position) + 1 - origin, 0) as start from runs where position between origin and origin + 999999
    ) as unwritten,
    lateral (
        select id, start / width + n - 1 as place, split_tags(joined) as tags
        from unnest(
            scenarios[start / width + 1 : last_slot / width + 1], plans.tags[start / width + 1 : last_slot / width + 1]
        ) with ordinality as listed (id, joined, n)
        where start < total and (prefix is null or starts_with(id, prefix)) and (tag is null or tag = any(split_tags(joined)))
        limit case when prefix is null then most_scenarios end
    ) as scenario,
    generate_series(greatest(start, place * width), least(last_slot, (place + 1) * width - 1)) as slot
where sequence = of_sequence
$$;

-- Only runs with a verdict.
create table outcomes (
    position bigint primary key, -- Equals runs.position.
    mark text not null, -- As JSON: the verdict, its reason, and the evaluations that failed.
    seconds double precision,
    cost double precision,
    judged_score double precision
);
