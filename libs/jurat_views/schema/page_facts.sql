-- The facts of each stored page of scenarios. They follow from its content, so a row holds for every project.
create table page_facts (
    digest text primary key,
    facts json not null
);
