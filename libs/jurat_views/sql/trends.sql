-- name: trends
-- A rejudge or a retry has its parent's ran_at, and takes its place.
select asked.place, recent.document
from unnest(:experiments::text[], :selectors::text[]) with ordinality as asked (experiment, selector, place)
cross join lateral (
    select distinct on (ran_at) document, ran_at, launched_at from scores
    where project = :project and experiment = asked.experiment and stands_for = asked.selector
    order by ran_at desc, launched_at desc limit :length
) as recent
order by recent.ran_at, recent.launched_at

-- name: tested_selectors
select stands_for from scores where project = :project and experiment = :experiment and stands_for is not null
group by stands_for order by max(position) desc limit :limit
