"""Find the first few hints to show on saving, quickly in a file of any size."""

from collections.abc import Iterable
from itertools import islice

from jurat_domain.authoring.lint import lint_scenario
from jurat_domain.scenario import Scenario

MAX_HINTS = 10
MAX_READ = 1000


def first_hints(scenarios: Iterable[tuple[str, Scenario]]) -> list[str]:
    """Lint pairs of an experiment's id and a scenario."""
    read = list(islice(scenarios, MAX_READ + 1))
    found = (f"Hint: {name}/{hint}" for name, scenario in read[:MAX_READ] for hint in lint_scenario(scenario))
    hints = list(islice(found, MAX_HINTS + 1))
    if len(hints) > MAX_HINTS:
        return [*hints[:MAX_HINTS], "There are more hints: `jurat lint` shows all."]
    if len(read) > MAX_READ:
        hints.append(f"Hints cover the first {MAX_READ:,} scenarios: `jurat lint` reads all.")
    return hints
