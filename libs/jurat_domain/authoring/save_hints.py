"""The lint hints shown on saving, capped so that large files save quickly."""

from collections.abc import Iterable
from itertools import islice

from jurat_domain.authoring.lint import lint_scenario
from jurat_domain.scenario import Scenario

MAX_HINTS = 10
MAX_SCENARIOS = 1000


def capped_lint_hints(scenarios: Iterable[tuple[str, Scenario]]) -> list[str]:
    """Lint (experiment id, scenario) pairs for faults, and add a note if a cap was reached."""
    read = list(islice(scenarios, MAX_SCENARIOS + 1))
    linted = ((name, hint) for name, scenario in read[:MAX_SCENARIOS] for hint in lint_scenario(scenario))
    found = (f"Hint: {name}/{hint}" for name, hint in linted if hint.is_fault)
    hints = list(islice(found, MAX_HINTS + 1))
    if len(hints) > MAX_HINTS:
        return [*hints[:MAX_HINTS], "There are more hints: `jurat lint` shows all."]
    if len(read) > MAX_SCENARIOS:
        hints.append(f"Hints cover the first {MAX_SCENARIOS:,} scenarios: `jurat lint` reads all.")
    return hints
