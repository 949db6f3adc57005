"""A promptfoo test keeps its meaning, or is left out with the reason."""

import pytest

from jurat_domain.refusals import Refusal
from tests.formats.files import write
from tests.support.cases import checks, only, passes, read

SIMMER = {"type": "icontains", "value": "simmer"}
GOOD = {"vars": {"dish": "soup"}, "assert": [SIMMER]}


def config(*tests, prompts=("Cook {{dish}}",), **settings):
    return {"prompts": list(prompts), "tests": list(tests), **settings}


def asserting(*assertions, **fields):
    return only("a.json", config(GOOD | {"assert": list(assertions)} | fields))


def test_assertions_become_checks_and_questions():
    cases = read(
        "a.yaml",
        """
prompts: ["Ship to {{city}}"]
defaultTest: {assert: [{type: not-icontains, value: sorry}]}
tests:
  - vars: {city: [Oslo, no]}
    assert:
      - {type: contains-any, value: [1.10, b]}
      - {type: llm-rubric, value: "Is {{city}} named?", weight: 2, threshold: 0.8}
      - {type: javascript, value: "false", weight: 0}
      - {type: latency, threshold: 1500}
      - {type: cost, threshold: 0.002}
""",
    )
    assert [s.prompt for s in cases.scenarios] == ["Ship to Oslo", "Ship to no"]
    first = cases.scenarios[0]
    assert checks(first) == [
        {"not_contains": "sorry", "ignore_case": True},
        {"contains_any": ["1.10", "b"]},
        {"max_seconds": 1.5},
        {"max_cost": 0.002},
    ]
    rubric = first.evaluations[2]
    assert (rubric.judging_instructions, rubric.weight, rubric.floor) == ("Is Oslo named?", 2, 80)
    assert cases.left_out == ["Assertion 'javascript' with weight 0, which cannot fail: test 1"]


def test_a_cell_with_no_type_is_the_exact_answer():
    scenario = only("a.csv", "q,__expected1,__expected2\nWhen?,Time: 9,contains: 9")
    assert checks(scenario) == [{"equals": "Time: 9"}, {"contains": "9"}]


@pytest.mark.parametrize(
    ("kind", "value", "good", "bad"),
    [
        ("is-json", None, '{"a": 1}', '```json\n{"a": 1}\n```'),
        ("is-json", {"required": ["a"]}, '{"a": "```"}', '{"b": 1}'),
        ("equals", {"a": 1}, '{ "a": 1 }', '```\n{"a": 1}\n```'),
        ("icontains-any", "a, b", "B", "c"),
        ("contains-all", ["a", "b"], "b a", "a"),
        ("not-equals", "no", "no way", "no"),
        ("not-contains-any", "a, b", "c", "b"),
        ("not-contains-any", '["a", "b"]', "c", "b"),
        ("not-icontains-all", ["a", "b"], "a", "B A"),
        ("not-starts-with", "No", "Oh No", "No"),
        ("regex", r"^\w+$", "cafe", "café"),
        ("not-regex", r"\d", "none", "line\n2"),
    ],
)
def test_an_assertion_passes_and_fails_as_in_promptfoo(kind, value, good, bad):
    scenario = asserting({"type": kind, "value": value})
    assert (passes(scenario, good), passes(scenario, bad)) == (True, False)


def test_transforms_that_only_trim_or_pick_a_value_are_applied():
    assert checks(asserting(SIMMER, options={"transform": "output.trim()"})) == checks(asserting(SIMMER))
    opening = asserting({"type": "starts-with", "value": "Yes", "transform": "output.trim()"})
    assert (passes(opening, "\n Yes."), passes(opening, "Oh Yes")) == (True, False)
    scenario = asserting({"type": "equals", "value": "b", "transform": "JSON.parse(output).a[1]"})
    answers = ('{"a": ["a", "b"]}', '{"a": ["b", "a"]}', '```\n{"a": ["a", "b"]}\n```')
    assert [passes(scenario, answer) for answer in answers] == [True, False, False]


def test_a_threshold_becomes_the_passing_score():
    a, b = {"type": "contains", "value": "a", "weight": 3}, {"type": "contains", "value": "b"}
    scenario = asserting(a, b, threshold=0.75)
    assert (passes(scenario, "a"), passes(scenario, "b")) == (True, False)
    in_set = asserting({"type": "assert-set", "assert": [a, b]})
    assert (passes(in_set, "ab"), passes(in_set, "a")) == (True, False)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"assert": [SIMMER, {"type": "ruby", "value": "false"}]}, "'ruby' has no equivalent"),
        ({"assert": [SIMMER, {"type": "not-is-json"}]}, "'not-is-json' has no equivalent"),
        ({"assert": [SIMMER, {"type": "not-similar", "value": "a"}]}, "'not-similar' has no equivalent"),
        ({"assert": [SIMMER, SIMMER | {"transform": "output[0]"}]}, "with 'transform'"),
        ({"assert": [SIMMER, {"type": "contains", "value": "{{ missing }}"}]}, "'missing' has no value"),
        ({"assert": [SIMMER, {"type": "contains", "value": "file://word.py"}]}, "is code"),
        ({"assert": [SIMMER, {"type": "regex", "value": "("}]}, "pattern"),
        ({"assert": [SIMMER, {"$ref": "#/nothing"}]}, "names nothing"),
        ({"assert": [SIMMER, {"type": "assert-set", "threshold": 0.5, "assert": [SIMMER]}]}, "with a threshold"),
        ({"assert": [SIMMER, {"type": "assert-set", "assert": [{"type": "cost"}]}]}, "'cost'"),
        ({"assert": [{"type": "llm-rubric", "value": "a"}], "options": {"rubricPrompt": "Be hard."}}, "rubricPrompt"),
        ({"assert": [SIMMER, {"type": "not-contains-any", "value": ["a", "b"]}], "threshold": 0.6}, "threshold"),
        ({"assert": [SIMMER, {"type": "llm-rubric", "value": "a"}], "threshold": 0.9}, "threshold"),
        ({"options": {"transform": "output[0]"}}, "'transform'"),
        ({"assert": [{"type": "regex", "value": "^a"}], "options": {"transform": "output.trim()"}}, "'transform'"),
        ({"assert": [SIMMER | {"transform": "JSON.parse(output).a"}]}, "'transform'"),
        ({"options": {"transformVars": "{}"}}, "'transformVars'"),
        ({"assertScoringFunction": "file://score.js"}, "'assertScoringFunction'"),
        ({"providerOutput": "simmer"}, "'providerOutput'"),
        ({"vars": {"dish": "{% if a %}soup{% endif %}"}}, "logic"),
        ({"vars": {"dish": "{{ dish }}"}}, "refers to itself"),
        ({"vars": {"dish": "file://dish.txt"}}, "only the command"),
    ],
)
def test_a_test_that_would_lose_a_part_is_left_out(change, reason):
    cases = read("a.json", config(GOOD, GOOD | change))
    assert len(cases.scenarios) == 1
    assert cases.left_out[0].startswith("Not imported") and cases.left_out[0].endswith("test 2")
    assert reason in cases.left_out[0]
    with pytest.raises(Refusal, match=reason):
        read("a.json", config({"description": "Inherits"}, defaultTest=GOOD | change))


def test_a_variable_that_only_the_provider_gets_leaves_the_test_out():
    provider = {"id": "http", "config": {"body": {"ask": "{{dish}}"}}}
    with pytest.raises(Refusal, match="the provider is given the variable 'dish'"):
        read("a.json", config(GOOD, prompts=["Unused"], providers=[provider]))


@pytest.mark.parametrize(
    "prompt",
    [
        "langfuse://recipes@live:chat",
        "portkey://my recipes",
        "https://example.com/prompt",
        "file://prompt.py:make",
        "prompts/make.js",
        "exec:./make prompt",
        "file://prompt.txt",
        {"id": "prompt.j2", "label": "Plain"},
    ],
)
def test_a_prompt_that_is_kept_elsewhere_leaves_its_tests_out(prompt):
    with pytest.raises(Refusal, match=r"Not imported, because the prompt '.*test 1"):
        read("a.json", config(GOOD, prompts=[prompt]))


def test_each_prompt_gives_a_case():
    chat = '[{"role": "system", "content": "Be brief."}, {"role": "user", "content": {{ dish | dump }} }]'
    test = GOOD | {"description": "Soup", "vars": {"dish": '{{ kind }} "soup"', "kind": "pea"}}
    cases = read("a.json", config(test, prompts=["Cook {{dish}}{# how? #}", chat]))
    assert [(s.id, s.prompt) for s in cases.scenarios] == [
        ("soup", 'Cook pea "soup"'),
        ("soup-prompt-2", 'Be brief.\n\npea "soup"'),
    ]


def test_the_filter_load_reads_a_variable_as_json():
    test, prompts = GOOD | {"vars": {"dish": '{"kinds": ["pea"]}'}}, ["Cook {{ (dish | load).kinds[0] | upper }}"]
    assert only("a.json", config(test, prompts=prompts)).prompt == "Cook PEA"
    with pytest.raises(Refusal, match="'dish' is not JSON"):
        read("a.json", config(GOOD, prompts=prompts))


def test_prefix_suffix_and_scenarios_are_applied():
    test = {"assert": [SIMMER], "options": {"prefix": "Please: ", "suffix": "!"}}
    scenarios = [{"config": [{"vars": {"dish": "soup"}}, {"vars": {"dish": "stew"}}], "tests": [test]}]
    cases = read("a.json", config(scenarios=scenarios))
    assert [s.prompt for s in cases.scenarios] == ["Please: Cook soup!", "Please: Cook stew!"]


@pytest.mark.parametrize(
    ("names", "assertion"),
    [
        ("question,reference", "icontains: {{reference}}"),
        ("q,planet", "icontains: {{ planet | lower }}"),
        ("q,Planet", "regex: ^{{Planet}}"),
        ("question,planet", "llm-rubric: Names {{planet}} in reply to {{question}}"),
        ("question,planet", "icontains: saturn"),
        ("q,gold_answer", "llm-rubric: Is right"),
    ],
)
def test_a_variable_that_holds_the_answer_stays_out_of_the_prompt(names, assertion):
    cases = read("a.csv", f"{names},__expected\nMost moons?,Saturn,{assertion}")
    assert [s.prompt for s in cases.scenarios] == ["Most moons?"]
    assert "prompt" not in cases.columns[names.split(",")[1].lower()]


def test_the_answer_reaches_no_prompt_through_another_variable_or_a_skipped_script():
    values = {"question": "Most moons?", "planet": "Saturn"}
    script = {"type": "javascript", "value": "output.includes(context.vars.planet)"}
    test = {"vars": values, "assert": [SIMMER, script]}
    assert only("a.json", [test], skip_assertion=["javascript"]).prompt == "Most moons?"
    test = {"vars": values | {"copy": "saturn"}, "assert": [{"type": "contains", "value": "{{planet}}"}]}
    assert only("a.json", [test]).prompt == "Most moons?"
    test = {"vars": values | {"hint": "It is {{planet}}"}, "assert": [{"type": "contains", "value": "{{planet}}"}]}
    with pytest.raises(Refusal, match="would quote the variable 'planet'"):
        read("a.json", [test])


def test_a_variable_that_a_rubric_mentions_is_the_prompt_only_if_alone_or_named():
    assert only("a.csv", "topic,__expected\ntides,llm-rubric: About {{topic}}").prompt == "tides"
    text = "topic,reader,__expected\ntides,a child,llm-rubric: About {{topic}}"
    with pytest.raises(Refusal, match="'topic' may be a part of the prompt or the answer"):
        read("a.csv", text)
    assert only("a.csv", text, column=["topic=prompt", "reader=prompt"]).prompt == "topic: tides\nreader: a child"


def test_prompts_tests_variables_and_values_are_read_from_files(tmp_path):
    files = {
        "prompts.txt": "Cook {{dish}}\n---\nMake {{dish}}\n",
        "default.yaml": "assert: [{type: not-contains, value: 'file://banned.txt'}]",
        "banned.txt": "raw\n",
        "tests/a.csv": "dish,__expected\nsoup,contains: simmer\n",
        "tests/b.yaml": "- {vars: more/vars.yaml, assert: [{type: is-json, value: 'file://schema.json'}]}",
        "tests/more/vars.yaml": "dish: file://dish.md",
        "dish.md": "stew\n",
        "schema.json": '{"type": "array"}',
    }
    write(tmp_path, files)
    document = config("file://tests/*.*", prompts=["file://prompts.txt"], defaultTest="file://default.yaml")
    cases = read("a.json", document, folder=tmp_path)
    assert [s.prompt for s in cases.scenarios] == ["Cook soup", "Make soup", "Cook stew", "Make stew"]
    assert checks(cases.scenarios[0]) == [{"not_contains": "raw"}, {"contains": "simmer"}]
    assert [passes(cases.scenarios[2], answer) for answer in ("[]", "{}")] == [True, False]
    assert sorted(cases.files) == sorted(files)


@pytest.mark.parametrize("path", [".env", "../key.txt", "link.txt", "missing.txt", "photo.png"])
def test_a_file_that_is_hidden_outside_missing_or_no_text_leaves_its_test_out(tmp_path, path):
    write(tmp_path, {"key.txt": "secret", "evals/.env": "secret", "evals/photo.png": "secret"})
    (tmp_path / "evals/link.txt").symlink_to(tmp_path / "key.txt")
    cases = read("a.json", config(GOOD, GOOD | {"vars": {"dish": f"file://{path}"}}), folder=tmp_path / "evals")
    assert [s.prompt for s in cases.scenarios] == ["Cook soup"] and path in cases.left_out[0]
