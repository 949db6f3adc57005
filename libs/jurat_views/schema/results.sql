-- Only the evaluation results that failed, split the judge's votes or were labelled.
create table results (
    position bigint primary key, -- The run's position times a thousand, plus the evaluation's index.
    experiment text not null,
    scenario text not null,
    evaluation text not null,
    failed boolean not null,
    split boolean not null,
    agreed boolean, -- Whether the label agrees with the result. Null without a label.
    project text not null,
    record text -- With scenario, identifies the original run, so that its copies in retries and rejudges count once.
);
create index on results (experiment, position);
create index on results (experiment, position) where split or agreed is not null;
create index on results (experiment, scenario, evaluation, position);
create index on results (record, scenario) where failed;

-- How many distinct runs failed each evaluation. Triggers keep count, since counting on demand would be slow.
create table failures (
    experiment text not null,
    scenario text not null,
    evaluation text not null,
    failures bigint not null,
    project text not null,
    primary key (project, experiment, scenario, evaluation)
);
create index on failures (project, experiment, failures desc, scenario, evaluation);

create function count_failures() returns trigger language plpgsql as $$
begin
    insert into failures as known
    select experiment, scenario, evaluation, count(*) * tg_argv[0]::integer, project from changed
    where failed and not exists (
        select from results other
        where other.failed and (tg_op = 'DELETE' or other.position < changed.position)
            and (other.record, other.project, other.experiment, other.scenario, other.evaluation)
                = (changed.record, changed.project, changed.experiment, changed.scenario, changed.evaluation)
    )
    group by project, experiment, scenario, evaluation
    on conflict (project, experiment, scenario, evaluation) do update set failures = known.failures + excluded.failures;
    return null;
end $$;
create trigger added after insert on results referencing new table as changed execute function count_failures(1);
create trigger removed after delete on results referencing old table as changed execute function count_failures('-1');
