"""Reads promptfoo's configuration, its lists of tests and its CSV."""

from collections.abc import Iterable, Iterator

from jurat_formats.cases import names
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.promptfoo.parts import Parts
from jurat_formats.cases.promptfoo.tests import Tests
from jurat_formats.cases.values import Fields, NoEquivalent, Records, listed, mapping

_SETTINGS = ("prompts", "tests", "scenarios", "defaultTest", "assertionTemplates", "$schema")


def recognises(keys: Iterable[str]) -> bool:
    return any(key in ("vars", "assert") or names.is_assertions(key) for key in keys)


def is_config(document: Fields) -> bool:
    tests = listed(document.get("tests"))
    if document.keys() & {"providers", "defaultTest", "prompts"}:
        return True
    return any(recognises(test) if isinstance(test, dict) else isinstance(test, str) for test in tests)


def read_tests(records: Records, drafts: Drafts) -> None:
    """Read a plain list of tests, which has no configuration and so no prompt template."""
    parts = Parts({}, drafts)
    tests = Tests(parts, drafts)
    for place, record in records:
        tests.read(parts.as_test(mapping(record, place)), place)


def read(document: Fields, drafts: Drafts) -> None:
    drafts.note_unused("Setting", document, _SETTINGS)
    parts = Parts(document, drafts)
    tests = Tests(parts, drafts)
    if not document.get("tests") and not document.get("scenarios"):
        tests.read({}, "test 1")
    for place, test in parts.listed(document.get("tests"), "test"):
        tests.read(test, place)
    for place, scenario in parts.listed(document.get("scenarios"), "scenario"):
        try:
            for test_place, test in _scenario_tests(parts.mapping(scenario, place), place, parts):
                tests.read(test, test_place)
        except NoEquivalent as reason:
            drafts.new(place).leave_out(str(reason))


def _scenario_tests(scenario: Fields, place: str, parts: Parts) -> Iterator[tuple[str, Fields]]:
    tests = list(parts.listed(scenario.get("tests") or [{}], "test"))
    for config_place, entry in parts.listed(scenario.get("config"), "config"):
        shared = parts.mapping(entry, place)
        for test_place, item in tests:
            own = parts.mapping(item, place)
            joined = {key: listed(shared.get(key)) + listed(own.get(key)) for key in ("vars", "assert")}
            yield f"{place} {config_place} {test_place}", shared | own | joined
