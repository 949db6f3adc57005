"""Imported `javascript` and `python` assertions, run by the real interpreters."""

import json
import shutil
import subprocess

import pytest

from jurat_domain.refusals import Refusal
from tests.formats.files import write
from tests.support.cases import checks, only, read

JS, PY = "javascript", "python"
STRUCTURED = {"id": "openai:chat:a", "config": {"response_format": {"type": "json_schema"}}}
WITH_TOOLS = {"id": "openai:chat:a", "config": {"tools": [{"name": "find"}]}}
SCORED = "{'pass': True, 'score': 0.4, 'reason': 'Fine'}"


def config(kind, value, providers=("openai:a",), **fields):
    test = {"vars": {"dish": "soup", "size": 2}, "assert": [{"type": kind, "value": value, **fields}]}
    return {"prompts": ["Cook {{dish}}"], "providers": list(providers), "tests": [test]}


def result_of(scenario, answer):
    """Run the scenario's check as the runner does. A crash gives None."""
    check = scenario.evaluations[0].check
    if not shutil.which(check.program[0]):
        pytest.skip(f"needs {check.program[0]}")
    run = {"prompt": scenario.prompt, "answer": answer, "with": check.arguments}
    done = subprocess.run(check.program, input=json.dumps(run), capture_output=True, text=True)
    return None if done.returncode else json.loads(done.stdout.splitlines()[-1])


def passes(scenario, answer):
    result = result_of(scenario, answer)
    return result and result["passed"]


@pytest.mark.parametrize(
    ("kind", "value", "fields", "good", "bad"),
    [
        (JS, "output.includes('{{dish}}') // Why not?\n", {}, "Hot soup", "Stew"),
        (JS, "console.log('x');\nreturn output === context.prompt + (context.vars.size + 1);", {}, "Cook soup3", "x"),
        (JS, "output.length - 2", {}, "abc", "ab"),
        (JS, "output.length / context.config.of", {"threshold": 0.5, "config": {"of": 4}}, "ab", "a"),
        (JS, "JSON.parse(output).n === 1", {}, '{"n": 1}', "One"),
        (JS, "output.n === 1", {"providers": [STRUCTURED]}, '{"n": 1}', "One"),
        (JS, "output.length === 1", {"transform": "JSON.parse(output)"}, "[10]", "[]"),
        (JS, "output === 'a'", {"transform": "output.trim()"}, " a\n", "b"),
        (PY, "context['vars']['dish'] in output", {}, "Hot soup", "Stew"),
        (PY, "print('x', end='')\nassert output == 'é'\nreturn 'True'", {}, "é", "e"),
        (PY, "len(output) / 4", {"threshold": 0.5}, "ab", "a"),
        (PY, "output.get('n') == 1", {"providers": ["file://agent.py"]}, '{"n": 1}', "One"),
        (PY, "{'pass_': True, 'score': len(output) / 4, 'reason': ''}", {"threshold": 0.5}, "ab", "a"),
    ],
)
def test_code_passes_and_fails_as_in_promptfoo(kind, value, fields, good, bad):
    scenario = only("a.json", config(kind, value, **fields))
    assert (passes(scenario, good), passes(scenario, bad)) == (True, False)


@pytest.mark.parametrize(("kind", "value"), [(JS, "({pass: true, score: 0.4, reason: 'Fine'})"), (PY, SCORED)])
def test_a_result_keeps_its_score_and_reason(kind, value):
    assert result_of(only("a.json", config(kind, value)), "a") == {"passed": True, "score": 40, "reason": "Fine"}


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (JS, "missing(output)"),
        (JS, "output"),
        (JS, "const {test} = context;\nreturn !test;"),
        (PY, "1 / 0"),
        (PY, "None"),
        (PY, "{'pass': True}"),
        (PY, "c = context\nreturn not c.get('trace')"),
    ],
)
def test_broken_code_gives_no_result(kind, value):
    assert result_of(only("a.json", config(kind, value)), "a") is None


@pytest.mark.parametrize(
    ("kind", "reference", "code"),
    [
        (JS, "a.js", "module.exports = async (output) => output === 'yes';"),
        (JS, "a.mjs:agrees", "import util from 'node:util';\nexport const agrees = (output) => output === 'yes';"),
        (PY, "a.py", "import re\nasync def get_assert(output, context):\n    return output == 'yes'"),
        (PY, "a.py:agrees", "def agrees(output, context):\n    return output == 'yes'"),
    ],
)
def test_a_file_is_copied_into_the_check(tmp_path, kind, reference, code):
    name = reference.partition(":")[0]
    write(tmp_path, {name: code})
    cases = read("a.json", config(kind, f"file://{reference}"), folder=tmp_path)
    (tmp_path / name).unlink()
    assert (passes(cases.scenarios[0], "yes"), passes(cases.scenarios[0], "no")) == (True, False)
    assert cases.files == [name]


def test_a_prompts_own_schema_makes_the_output_an_object():
    prompts = [{"raw": "Cook", "config": STRUCTURED["config"]}]
    assert passes(only("a.json", config(JS, "typeof output === 'object'") | {"prompts": prompts}), "{}")


def test_importing_runs_no_code(tmp_path):
    write(tmp_path, {"a.py": f"import os\nos.mkdir({str(tmp_path / 'ran')!r})"})
    assert read("a.json", config(PY, "file://a.py"), folder=tmp_path).scenarios
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("kind", "value", "fields", "reason"),
    [
        (JS, "context.providerResponse.cached", {}, "reads promptfoo's 'providerResponse'"),
        (PY, "context.get('trace') is None", {}, "reads promptfoo's 'trace'"),
        (JS, "require('./rules').ok(output)", {}, "imports './rules'"),
        (PY, "from rules import ok\nreturn ok(output)", {}, "imports 'rules'"),
        (PY, "output in open('good.txt').read()", {}, "may read other files"),
        (JS, "// No return\noutput.length > 0", {}, "returns no boolean"),
        (JS, "output ? 'pass' : 'fail'", {}, "returns no boolean"),
        (JS, "return true", {}, "not an expression"),
        (PY, "output ==", {}, "not valid Python"),
        (JS, "file://a.ts", {}, "not a .js file"),
        (JS, "file://a.js", {}, "only the command"),
        (JS, "output[0].function.name === 'find'", {"providers": [WITH_TOOLS]}, "such as its tool calls"),
        (JS, "output.length > 1", {"providers": [STRUCTURED, "openai:b"]}, "a text or an object"),
        (PY, "'summary' in output", {"providers": ["file://agent.py"]}, "a text or an object"),
        (JS, "output === 'a'", {"transform": "output.split(' ')[0]"}, "with 'transform'"),
        (JS, "0", {"threshold": 0}, "a threshold of 0"),
        ("not-python", "True", {}, "'not-python' has no equivalent"),
    ],
)
def test_code_that_needs_more_than_jurat_has_is_left_out(kind, value, fields, reason):
    with pytest.raises(Refusal, match=reason):
        read("a.json", config(kind, value, **fields))


def test_code_is_left_out_under_a_threshold_or_if_it_reads_a_chat_prompt():
    with pytest.raises(Refusal, match="threshold would weigh 'python'"):
        read("a.json", config(PY, "0.5") | {"defaultTest": {"threshold": 0.4}})
    with pytest.raises(Refusal, match="reads a prompt of chat messages"):
        read("a.json", config(JS, "context.prompt > ''") | {"prompts": ['[{"role": "user", "content": "Hi"}]']})


@pytest.mark.parametrize("value", ["context['vars']['planet'] in output", "file://a.py"])
def test_a_variable_that_code_reads_stays_out_of_the_prompt(tmp_path, value):
    write(tmp_path, {"a.py": "def get_assert(output, context):\n    return context['vars']['planet'] in output"})
    test = {"vars": {"question": "Most moons?", "planet": "Saturn"}, "assert": [{"type": PY, "value": value}]}
    assert [s.prompt for s in read("a.json", [test], folder=tmp_path).scenarios] == ["Most moons?"]


def test_code_can_be_skipped():
    document = config(JS, "true") | {"defaultTest": {"assert": [{"type": "contains", "value": "a"}]}}
    assert checks(only("a.json", document, skip_assertion=[JS])) == [{"contains": "a"}]
