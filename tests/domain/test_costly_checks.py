"""Patterns and schemas that would exhaust a service are refused, and ordinary ones are not."""

import json

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from jurat_domain import patterns
from jurat_domain.allowance import Total
from jurat_domain.checks import schema
from jurat_domain.evaluation import Evaluation
from jurat_domain.examining import examine
from jurat_domain.project import Project
from jurat_domain.record import Said
from jurat_domain.refusals import Refusal, refusing_invalid
from jurat_domain.stored import read_stored
from jurat_formats.cases import read_cases
from jurat_formats.documents import parse_document

HUGE = "a{4000000}"
REPEATS = "limit of 100,000 characters with its repeats written out"


def fan_out(levels, keyword="allOf"):
    parts = {f"d{n}": {keyword: [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(levels)}
    return {"$defs": parts | {f"d{levels}": {"type": "integer"}}, "$ref": "#/$defs/d0"}


def said(text):
    return [Said(type="message", text=text)]


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ({"matches": HUGE}, REPEATS),
        ({"matches": "((a{200}){200}){200}"}, REPEATS),
        ({"matches": "(?:" * 30 + "a" + ")+" * 30}, REPEATS),
        ({"matches": "(?x) a{4 000 000} # [\n"}, REPEATS),
        ({"matches": r"(?i)[\w-]{5000}"}, REPEATS),
        ({"matches": f"(a)?(?(1)b|(?={HUGE}))"}, REPEATS),
        ({"matches": "a|" * 10_001}, "limit of 20,000 characters"),
        ({"matches": "a" * 1500 + "(?:)" + "a" * 1500}, "limit of 2,000 plain characters"),
        ({"command_succeeded": HUGE}, REPEATS),
        ({"json_schema": {"items": {"pattern": HUGE}}}, REPEATS),
        ({"json_schema": {"patternProperties": {HUGE: {}}}}, REPEATS),
        ({"json_schema": {"allOf": [{"allOf": [{}] * 5000}] * 5000}}, "limit of 10,000 values"),
        ({"json_schema": {"enum": ["a" * 1000] * 2000}}, "limit of 1,000,000 characters"),
        ({"json_schema": fan_out(30)}, "limit of 10,000 schemas"),
    ],
)
def test_a_costly_check_is_refused_with_its_field_and_limit(check, cause):
    with pytest.raises(Refusal, match=f"^check.{next(iter(check))}: .*{cause}"), refusing_invalid():
        Evaluation(id="e", check=check)


@pytest.mark.parametrize(
    "pattern", [r"\d{4}", ".{0,500}", "^.{1,5000}$", r"(?i)\w{1,4000000}", r"[{]?\d{4}|a\{9999999}"]
)
def test_an_ordinary_pattern_matches(pattern):
    assert examine(Evaluation(id="e", check={"matches": pattern}).check, said("2027")).outcome == "passed"


TOKENS = [*"a()[]|*+?^-\\ ", "{2}", "(?i)", "(?x)", "(?a)", "(?u)", "(?V1)", "(?V0)", "(?1)", "\\1", "(?<=", "{e<2}"]


@given(st.lists(st.sampled_from(TOKENS), max_size=6).map("".join))
def test_a_small_pattern_is_valid_if_the_library_compiles_it(pattern):
    try:
        regex.compile(pattern)
    except (regex.error, ValueError, KeyError):
        with pytest.raises(ValueError, match="is not a regular expression"):
            patterns.valid_pattern(pattern)
    else:
        patterns.valid_pattern(pattern)


def test_large_compiled_patterns_are_not_all_kept():
    first = patterns.compiled("a{90000}")
    assert patterns.compiled("a{90000}") is first
    for letter in "bcd":
        patterns.compiled(letter + "{90000}")
    assert patterns.compiled("a{90000}") is not first


@pytest.mark.parametrize("check", [lambda n: {"matches": f"order {n}"}, lambda n: {"json_schema": {"enum": [n] * 5}}])
def test_the_different_checks_of_a_project_share_a_total(monkeypatch, check):
    monkeypatch.setattr(patterns, "_ALL_PATTERNS", Total("patterns", 20, "characters"))
    monkeypatch.setattr(schema, "_ALL_SCHEMAS", Total("schemas", 20, "values"))

    def project(numbers):
        scenarios = [[{"id": "s", "evaluations": [{"id": "e", "check": check(n)}]}] for n in numbers]
        return {"experiments": [{"id": f"x{n}", "scenarios": each} for n, each in enumerate(scenarios)]}

    Project.model_validate(project([1, 2] * 10))
    with pytest.raises(Refusal, match=r"^experiments\[2\].*more than the limit of 20"), refusing_invalid():
        Project.model_validate(project([1, 2, 3]))
    assert len(read_stored(Project, project([1, 2, 3])).experiments) == 3


@pytest.mark.parametrize(
    ("check", "why"),
    [
        ({"matches": HUGE}, REPEATS),
        ({"command_succeeded": HUGE}, REPEATS),
        ({"json_schema": {"pattern": HUGE}}, REPEATS),
        ({"json_schema": fan_out(40, "anyOf")}, "longer than the limit of 0.1 seconds"),
    ],
)
def test_a_stored_costly_check_opens_and_is_left_unjudged(monkeypatch, check, why):
    monkeypatch.setattr(schema, "SCHEMA_SECONDS", 0.1)
    opinion = examine(read_stored(Evaluation, json.dumps({"id": "e", "check": check})).check, said('"a"'))
    assert opinion.outcome == "error"
    assert why in opinion.reasoning


def test_an_import_leaves_out_a_costly_pattern_and_says_why():
    tests = [{"vars": {"q": "Hi"}, "assert": [{"type": "regex", "value": each}]} for each in ("a", HUGE)]
    cases = read_cases("promptfooconfig.json", json.dumps({"prompts": ["{{q}}"], "tests": tests}).encode())
    assert len(cases.scenarios) == 1
    assert REPEATS in cases.left_out[0]


def test_aliases_may_share_but_not_multiply():
    shared = "- evaluations: &e\n" + "  - {id: a, check: {matches: a}}\n" * 100 + "- {id: s, evaluations: *e}\n" * 5000
    assert len(parse_document(shared, is_json=False)[-1]["evaluations"]) == 100
    assert parse_document("<<: [{a: x}, {a: y, b: y, c: y}]\nc: z", is_json=False) == {"a": "x", "b": "y", "c": "z"}

    levels = "".join(f"  a{n + 1}: &a{n + 1} {{allOf: [{f'*a{n}, ' * 9}]}}\n" for n in range(6))
    with pytest.raises(Refusal, match=r"limit of 100,000 values.*at json_schema\.a5\.allOf"):
        parse_document("json_schema:\n  a0: &a0 {type: object}\n" + levels, is_json=False)
    chain = "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(200))
    with pytest.raises(Refusal, match="limit of 50 levels"):
        parse_document("- &a0 x\n" + chain, is_json=False)
