"""Reading files of test cases, and trying the scenarios that come of them."""

import json

from jurat_domain.authoring.tables import ReadOptions
from jurat_domain.record import Said, ToolCall
from jurat_formats.cases import read_cases


def read(name, content, folder=None, **options):
    """`content` is a file's text, or the value that it holds as JSON."""
    text = content if isinstance(content, str) else json.dumps(content)
    return read_cases(name, text.encode(), ReadOptions(**options), folder)


def only(name, content, **options):
    [scenario] = read(name, content, **options).scenarios
    return scenario


def checks(scenario):
    return [e.check.model_dump(exclude_defaults=True) for e in scenario.evaluations if e.check]


def passes(scenario, answer="Done.", calls=()):
    """Whether an answer, after these calls of (tool, arguments), passes a scenario of exact checks."""
    record = [
        *(ToolCall(name=name, arguments=arguments) for name, arguments in calls),
        Said(type="message", text=answer),
    ]
    passed = sum(e.weight for e in scenario.evaluations if e.check.examine(record).passed)
    return 100 * passed / sum(e.weight for e in scenario.evaluations) >= (scenario.passing_score or 100)
