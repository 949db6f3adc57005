"""A comparison's answer in words."""

from collections.abc import Callable, Iterator, Sequence

from jurat_domain.comparing.pairs import AgentComparison, Estimate
from jurat_domain.comparing.suspects import Suspect
from jurat_domain.text import first_few

MAX_NAMED = 5


def headline(whole: Estimate, worst: AgentComparison, suspects: Sequence[Suspect], quote: Callable[[str], str]) -> str:
    sentences = [_outcome(whole)]
    for heading, ids in _groups(whole, suspects).items():
        if ids:
            sentences.append(f"{heading}: {first_few([quote(id) for id in ids[:MAX_NAMED]], MAX_NAMED, len(ids))}")
    return ". ".join([*sentences, *_totals(worst)]) + "."


def _outcome(whole: Estimate) -> str:
    if whole.cannot_tell:
        return "cannot tell, as too much is unjudged" if whole.too_much_unjudged else "cannot tell yet"
    return "no regression" if whole.outcome == "inconclusive" else whole.outcome


def _groups(whole: Estimate, suspects: Sequence[Suspect]) -> dict[str, list[str]]:
    confirmed = {suspect.scenario: suspect for suspect in suspects if suspect.status == "broken"}
    failed = {suspect.scenario for suspect in suspects if suspect.new.runs or suspect.confirming.runs}
    return {
        "Broke": [id for id, suspect in confirmed.items() if suspect.base],
        "Cannot pass, with no baseline": [id for id, suspect in confirmed.items() if not suspect.base],
        "Failing now": [id for id in whole.broken if id not in confirmed],
        "Failed, but not confirmed": [id for id in whole.unconfirmed if id in failed],
        "Not judged": [id for id in whole.unconfirmed if id not in failed],
        "Fixed": whole.fixed,
        "Flaky": whole.flaky,
        "Still failing": whole.still_failing,
    }


def _totals(pair: AgentComparison) -> Iterator[str]:
    if not pair.scenarios and not pair.too_much_unjudged:
        yield "No scenario has a baseline to compare with"
    low, high = pair.interval
    if pair.difference and not low <= 0 <= high:
        yield f"The pass rate {'rose' if low > 0 else 'fell'} by {abs(pair.difference):.3g} points"
    if (score := pair.score) and score.is_clear:
        yield f"The judged score {'rose' if score.difference > 0 else 'fell'} from {score.base:.3g} to {score.new:.3g}"
