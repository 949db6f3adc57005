"""Chooses the scenarios of a launch by their ids and tags."""

from collections.abc import Iterable, Sequence

from jurat_domain.experiment import Experiment
from jurat_domain.refusals import Refusal, suggestion
from jurat_domain.text import first_few


def selected_ids(experiment: Experiment, scenarios: Sequence[str], tags: Sequence[str]) -> list[str]:
    """List the scenarios that are among `scenarios` and have any of `tags`. An empty list rules none out."""
    ids = experiment.scenario_ids()
    if wanted_tags := set(tags):
        ids = [id for id, own in zip(ids, experiment.scenario_tags(), strict=True) if not wanted_tags.isdisjoint(own)]
    if wanted_ids := set(scenarios):
        ids = [id for id in ids if id in wanted_ids]
    return ids


def require_selection(experiments: Sequence[Experiment], scenarios: Sequence[str], tags: Sequence[str]) -> None:
    """Refuse an id or a tag that none of the experiments has, and a choice that leaves no scenario."""
    known = {id for experiment in experiments for id in experiment.scenario_ids()}
    if unknown := set(scenarios) - known:
        raise no_such_scenario(min(unknown), known)
    require_tags(experiments, tags)
    if scenarios and tags and not any(selected_ids(experiment, scenarios, tags) for experiment in experiments):
        raise Refusal(f"none of the scenarios {_quoted(scenarios)} has any of the tags {_quoted(tags)}")


def require_tags(experiments: Sequence[Experiment], tags: Sequence[str]) -> None:
    if not tags:
        return
    known = {tag for experiment in experiments for own in experiment.scenario_tags() for tag in own}
    if unknown := set(tags) - known:
        names = _quoted([experiment.id for experiment in experiments])
        raise Refusal(f"no scenario of {names} has the tag '{min(unknown)}'{_tag_hint(min(unknown), known)}")


def no_such_scenario(scenario_id: str, known: Iterable[str]) -> Refusal:
    return Refusal(f"there is no scenario '{scenario_id}'{suggestion(scenario_id, known)}")


def _tag_hint(tag: str, known: set[str]) -> str:
    if not known:
        return ", or any other tag"
    if in_other_case := [each for each in known if each.casefold() == tag.casefold()]:
        return f"; did you mean '{min(in_other_case)}'?"
    return suggestion(tag, known) or f"; the tags are {_quoted(sorted(known))}"


def _quoted(names: Sequence[str]) -> str:
    return first_few([f"'{name}'" for name in names], 10)
