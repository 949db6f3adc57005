"""Tables, variables, files and shared evaluations in a project file."""

import json

import jsonschema
import pytest
import regex
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from jurat_domain.project import ApplyRequest, Project
from jurat_domain.refusals import Refusal
from jurat_domain.templates.schema import allow_files_and_lists
from jurat_formats.folders import copy_content
from jurat_formats.project_file import read_project
from jurat_formats.project_writer import project_text

CASES = "id,question,answer,category\nfirst,What is 1.10?,1.10,maths\nsecond,Say {{ answer }},no,\n"
TABLE = """
    - from: cases.csv
      id: "{{ id }}"
      prompt: "Q: {{ question }}"
      tags: ["{{ category }}"]
      evaluations: [{id: right, check: {contains: "{{ answer }}"}}]
"""
MADE = [("first", "Q: What is 1.10?", ["maths"], "1.10"), ("second", "Q: Say {{ answer }}", [], "no")]


@pytest.fixture
def read(tmp_path):
    def read(scenarios=TABLE, more="", agents="", **files):
        for name, content in ({"cases_csv": CASES} | files).items():
            (tmp_path / name.replace("_", ".")).write_bytes(content.encode())
        (tmp_path / "jurat.yaml").write_text(
            f"experiments:\n  - id: e\n    scenarios:{scenarios}\n    {more}\n{agents}"
        )
        return read_project(tmp_path / "jurat.yaml").experiments[0]

    return read


def made(experiment):
    return [(each.id, each.prompt, each.tags, each.evaluations[0].check.contains) for each in experiment.scenarios]


def filled(variables, check=None, **fields):
    scenario = {
        "id": "s",
        "vars": variables,
        "evaluations": [{"id": "e", "check": check or {"contains": "a"}}],
        **fields,
    }
    return ApplyRequest(experiments=[{"id": "e", "scenarios": [scenario]}]).experiments[0].scenarios[0]


@pytest.mark.parametrize(
    "table",
    [
        CASES,
        "\ufeff" + CASES.replace(",", ";").replace("\n", "\r\n"),
        "Question\n\n" + CASES.replace(",", "\t") + "\t\t\t\n",
        CASES.replace("id,question,answer", "ID, Question ,ANSWER").replace("no,\n", "no\n"),
    ],
)
def test_a_table_makes_a_scenario_of_each_row(read, table):
    assert made(read(cases_csv=table)) == MADE


def test_other_formats_give_the_same_scenarios(read, tmp_path):
    header, *cells = (line.split(",") for line in CASES.splitlines())
    book = Workbook()
    book.active.append(["id", "question"])
    for row in (header, *cells):
        (book["Cases"] if "Cases" in book else book.create_sheet("Cases")).append(row)
    book.save(tmp_path / "cases.xlsx")
    assert made(read(TABLE.replace("cases.csv", "{file: cases.xlsx, sheet: Cases}"))) == MADE

    rows = [json.dumps(dict(zip(header, row, strict=True))).replace('"1.10"', "1.10") for row in cells]
    files = {"jsonl": "\n".join(rows), "json": f'{{"cases": [{",".join(rows)}]}}', "yaml": "- " + "\n- ".join(rows)}
    for suffix, text in files.items():
        assert made(read(TABLE.replace("csv", suffix), **{f"cases_{suffix}": text})) == MADE


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "{{ question }}",
            "{{ qestion }}",
            r":6: .*prompt: cases.csv row 2: there is no variable 'qestion'.*'question'",
        ),
        ("{{ answer }}", "{{ category }}", r":8: .*contains: cases.csv row 3: is empty"),
        ("{{ answer }}", "{{ answer | float }}", r"cases.csv row 3: cannot be filled: 'no' is not a number"),
        ("{{ id }}", "same", "cases.csv row 2 and cases.csv row 3 both have the id 'same'"),
        ("{{ id }}", "{{ id", r":5: .*id: is not a valid template"),
        ("cases.csv", "other.csv", r":4: .*from: other.csv: cannot be read"),
        ("cases.csv", ".env", "holds keys"),
        ("tags:", 'workspace: {after: "test {{ id }}"}\n      tags:', "could run as code"),
        ("tags:", "workspace: nowhere\n      tags:", r":7: experiments.0..scenarios.0..workspace.path: first: "),
        ("}}]", '}}]\n    context: "About {{ category }}"', "context: is the same for all scenarios"),
    ],
)
def test_a_fault_names_its_line_and_row(read, old, new, message):
    with pytest.raises(Refusal, match=message):
        read(TABLE.replace(old, new))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("id,question,answer\n", "has no rows"),
        (CASES.replace("no,", "nan,"), "row 3: is empty"),
        (CASES.replace("no,", "#REF!,"), "row 3: 'answer' has a formula"),
    ],
)
def test_a_table_without_its_values_is_refused(read, table, message):
    with pytest.raises(Refusal, match=message):
        read(cases_csv=table)


def test_without_an_id_a_row_keeps_its_own_when_others_move(read):
    entry, header = TABLE.replace('id: "{{ id }}"', ""), "question,answer,category\n"
    [alone] = read(entry, cases_csv=header + "Why?,a,\n").scenario_ids()
    assert read(entry, cases_csv=header + "How?,b,\nWhy?,c,\n").scenario_ids()[1] == alone
    assert read(entry).scenario_ids() == ["first", "second"]


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from(["{{", "}}", "{%", "%}", "{#", " a ", "7*7", ".", "|", "(", "\\", "<", "\n"]), min_size=1)
)
def test_a_value_is_data(parts):
    value = "x" + "".join(parts)
    scenario = filled({"a": value}, {"matches": "\\A{{ a }}\\Z"}, prompt="{{ a }}", turns=["<{{ a }}>"])

    assert (scenario.prompt, scenario.turns) == (value, [f"<{value}>"])
    assert regex.match(scenario.evaluations[0].check.matches, value)
    assert not regex.match(scenario.evaluations[0].check.matches, value.replace(".", "-") + "!")


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ n }} {{ n * 2 }} {{ yes }} [{{ none }}] {{ order }}", '2 4 true [] {"items": ["a", "b"]}'),
        ("{% for item in order.items %}{{ loop.index }}{{ item | upper }}{% endfor %}", "1A2B"),
        ("{% if 'no' | bool %}a{% else %}b{% endif %} {{ other | default('c') }} {#1} {{ '{{' }}", "b c {#1} {{"),
        ("{{ Order_ID | split('-') | join('+') }}", "A+1"),
        ("{{ n }}", "2"),
    ],
)
def test_templates(template, text):
    variables = {"n": 2, "yes": True, "none": None, "order": {"items": ["a", "b"]}, "order id": "A-1"}
    assert filled(variables, prompt=template).prompt == text


@pytest.mark.parametrize(
    "template",
    [
        "{{ a.__class__ }}",
        "x{{ a.format(1) }}",
        "{{ a * 10 }}",
        "{{ a + a }}",
        "{{ 9 ** 999 }}",
        "{{ range(9) }}",
        "{% set b = a %}x",
        "{% include 'x' %}",
        "{{ a.missing }}",
        "{{ [missing] }}",
        "x{{ [missing] }}",
        "{{ missing | join }}",
        "{{ a | replace('', a) }}",
        "{% for x in many %}{% for y in many %}{% endfor %}{% endfor %}.",
    ],
)
def test_a_template_cannot_run_code_or_run_away(template):
    with pytest.raises(Refusal, match="prompt"):
        filled({"a": "x" * 2000, "many": list(range(200))}, prompt=template)


@pytest.mark.parametrize("condition", ["flag", "not flag", "count == 3", "count != 3", "count in [3]", "count > 2"])
def test_a_condition_that_takes_text_for_a_number_or_a_boolean_is_refused(condition):
    with pytest.raises(Refusal, match="cannot be filled"):
        filled({"flag": "FALSE", "count": "3"}, prompt=f"a{{% if {condition} %}}b{{% endif %}}")


@pytest.mark.parametrize(
    ("check", "value", "message"),
    [
        ({"matches": "(?i){{ a }}"}, "", "'a' is empty"),
        ({"contains": "Total: {{ a | upper }}"}, " ", "'a' is empty"),
        ({"not_contains": "{{ a }}"}, "SAVE90; STAFF", "one text or several"),
        ({"tool_not_called": "{{ a }}"}, '["cancel"]', "one text or several"),
        ({"retrieved": ["a"], "min_recall": "{{ a }}"}, "0.8", "write 80"),
    ],
)
def test_a_value_that_would_make_a_check_vacuous_is_refused(check, value, message):
    with pytest.raises(Refusal, match=message):
        filled({"a": value}, check)


def test_values_in_checks():
    def checks(check, value):
        return [each.check.model_dump(exclude_defaults=True) for each in filled({"a": value}, check).evaluations]

    assert checks({"not_contains": "{{ a | split(';') }}"}, "A; B") == [{"not_contains": "A"}, {"not_contains": "B"}]
    assert checks({"not_contains": "{{ a | string }}"}, "A; B") == [{"not_contains": "A; B"}]
    assert checks({"contains": "x{{ a | default('') }}"}, "") == [{"contains": "x"}]
    assert checks({"number": 5, "after": "{{ a }}"}, "total") == [{"number": 5, "after": "total"}]
    assert checks({"json_schema": {"pattern": "^{{ a }}$"}}, "5.9") == [{"json_schema": {"pattern": r"^5\.9$"}}]


def test_a_variable_can_be_the_text_of_a_rows_file(read, tmp_path, tmp_path_factory):
    entry = TABLE.replace("{{ answer }}", "{{ text }}") + '      vars: {text: {file: "{{ id }}.md"}}'
    experiment = read(entry, "workspace: .", first_md="{{ one }}", second_md="two", other_md="")
    assert [each[3] for each in made(experiment)] == ["{{ one }}", "two"]
    copy_content(tmp_path, experiment.workspace.pinned, copy := tmp_path_factory.mktemp("copy"))
    assert [file.name for file in copy.iterdir()] == ["other.md"]


def test_a_value_keeps_its_type_where_a_field_takes_any(read):
    check = '{python: "c:f", with: {a: "{{ n }}", b: "{{ text }}", c: "{{ list }}", d: "{{ n }}!"}}'
    [scenario] = read(
        f" [{{id: s, vars: {{n: 59.90, text: '7', list: [1]}}, evaluations: [{{id: e, check: {check}}}]}}]"
    ).scenarios

    assert scenario.evaluations[0].check.arguments == {"a": 59.9, "b": "7", "c": [1], "d": "59.90!"}
    assert scenario.filled_with == {"n": 59.9, "text": "7", "list": [1]}


def test_a_value_cannot_define_a_check_or_name_a_secret():
    with pytest.raises(Refusal, match="needs exactly one of"):
        filled({"a": {"program": "true"}}, "{{ a }}")
    with pytest.raises(Refusal, match="cannot name a secret"):
        filled({"a": "${secret:KEY}"}, workspace={"env": {"A": "{{ a }}"}})


def test_braces_are_text_without_from_or_vars(read):
    experiment = read(' [{id: s, prompt: "{{ a }}"}]', 'evaluations: [{id: raw, check: {not_contains: "{{"}}]')
    assert (experiment.scenarios[0].prompt, experiment.scenarios[0].evaluations[0].check.not_contains) == (
        "{{ a }}",
        "{{",
    )


def test_an_experiments_evaluations_apply_to_every_scenario(read):
    shared = 'evaluations: [{id: own-id, check: {not_contains: "{{ id }}"}}]'
    assert [each.evaluations[1].check.not_contains for each in read(more=shared).scenarios] == ["first", "second"]
    with pytest.raises(Refusal, match=r"evaluations.0..check.not_contains: scenarios.1.: there is no variable 'id'"):
        read(TABLE + "    - {id: plain, prompt: Hi}", shared)


def test_texts_come_from_files(read, tmp_path):
    entry = TABLE.replace('"Q: {{ question }}"', '{file: ask.md}\n      expectation: {file: "{{ id }}.md"}')
    files = {"ask_md": "Q: {{ question }}\r\n", "first_md": "{{ one }}", "second_md": "two", "rules_md": "Be kind.\n"}
    experiment = read(
        entry + "    - {id: s, prompt: {file: ask.md}, expectation: a}", "context: {file: rules.md}", **files
    )

    assert [each.prompt for each in experiment.scenarios] == [MADE[0][1], MADE[1][1], "Q: {{ question }}"]
    assert (experiment.context, experiment.scenarios[0].expectation) == ("Be kind.", "{{ one }}")
    with pytest.raises(Refusal, match="outside the project's folder"):
        read(entry, cases_csv=CASES.replace("first", "../first"))
    with pytest.raises(Refusal, match=r"the server cannot read ask\.md"):
        filled({}, prompt={"file": "ask.md"})


def test_lists_in_an_agent_make_an_agent_of_each_combination(read, tmp_path):
    bot = "{id: bot, kind: model, model: [openai/gpt-5, x/y/small], system: [{file: warm.md}, Be brief.]}"
    tool = "{id: tool, kind: command, command: [sh], env: {MODE: [a/x, b/x]}}"
    experiment = read(more="agents: [bot@prod, tool]", agents=f"agents: [{bot}, {tool}]", warm_md="Be warm.")

    bots = ["bot-gpt-5-warm", "bot-gpt-5-be-brief", "bot-small-warm", "bot-small-be-brief"]
    assert experiment.agents == [*(f"{bot}@prod" for bot in bots), "tool-a-x", "tool-b-x"]
    agents = {agent.id: agent for agent in read_project(tmp_path / "jurat.yaml").agents}
    assert (agents["bot-small-warm"].model, agents["bot-small-warm"].system) == ("x/y/small", "Be warm.")
    assert agents["tool-b-x"].env == {"MODE": "b/x"}

    schema = Project.model_json_schema()
    allow_files_and_lists(schema)
    jsonschema.validate(yaml.safe_load((tmp_path / "jurat.yaml").read_text()), schema)


def test_only_what_changes_a_test_changes_its_digest(read):
    before = read().scenario_digests()
    assert read(cases_csv=CASES.replace("maths", "sums")).scenario_digests() == before
    assert read(cases_csv=CASES.replace(",no,", ",yes,")).scenario_digests()[0] == before[0]
    assert read(cases_csv=CASES.replace(",no,", ",yes,")).scenario_digests()[1] != before[1]

    custom = TABLE.replace('{contains: "{{ answer }}"}', '{python: "checks:right"}')
    assert (
        read(custom).scenario_digests()[1]
        != read(custom, cases_csv=CASES.replace(",no,", ",yes,")).scenario_digests()[1]
    )


@pytest.mark.parametrize("limit", ["5", '"{{ 2 + 3 }}"'])
def test_an_export_keeps_tables_and_variables(read, tmp_path, limit):
    others = '    - {id: v, vars: {n: 1.10, m: 1e3}, prompt: "{{ n }} {{ m * 2 }}"}\n    - {id: p, prompt: "{{ n }}"}'
    experiment = read(TABLE + others, f"evaluations: [{{id: quick, check: {{max_seconds: {limit}}}}}]")
    exported = project_text(experiment)
    (tmp_path / "exported.yaml").write_text(exported)

    assert "from: cases.csv" in exported and "first" not in exported
    assert read_project(tmp_path / "exported.yaml").experiments[0].scenarios == experiment.scenarios


def test_the_agent_gets_neither_the_table_nor_the_checks(read, tmp_path, tmp_path_factory):
    entry = TABLE.replace("cases.csv", "rows.csv").replace('{contains: "{{ answer }}"}', '{python: "verify:right"}')
    agents = "agents: [{id: bot, kind: command, command: python3 bot.py}]"
    table = CASES.replace("answer", "a")
    experiment = read(entry, "workspace: .", agents, rows_csv=table, verify_py="", bot_py="", cases_csv="")
    copy = tmp_path_factory.mktemp("copy")
    copy_content(tmp_path, experiment.workspace.pinned, copy)

    assert sorted(file.name for file in copy.iterdir()) == ["bot.py", "cases.csv"]
    assert list(read_project(tmp_path / "jurat.yaml").sources["bot"].files) == ["bot.py"]
