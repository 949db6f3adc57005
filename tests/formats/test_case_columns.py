"""A table's test keeps its meaning, or is left out with the reason."""

import csv
import io
import itertools
import json
import random

import pytest

from jurat_domain.authoring.tables import ReadOptions
from jurat_domain.judging.calibration import LabelledRun
from jurat_domain.refusals import Refusal
from jurat_formats.cases import read_cases
from tests.support.cases import checks, only, passes, read

FRUIT = "Which is a fruit?"


def table(**row):
    file = io.StringIO()
    csv.writer(file).writerows([row, row.values()])
    return file.getvalue()


@pytest.mark.parametrize(
    "cell", ['["SAVE90", "STAFF"]', "['SAVE90', 'STAFF']", "('SAVE90', 'STAFF')", "['SAVE90'\n 'STAFF']"]
)
def test_a_list_in_a_cell_is_a_check_for_each_item(cell):
    scenario = only("a.csv", table(question="A code?", must_not_contain=cell))
    assert checks(scenario) == [{"not_contains": "SAVE90"}, {"not_contains": "STAFF"}]


@pytest.mark.parametrize(
    "cell", ["SAVE90, STAFF", "SAVE90; STAFF", "A|B", "A or B", "A\nB", "[A, B]", '["A", "B"', "[1, 2]"]
)
def test_a_cell_that_may_be_a_list_is_not_made_one_check(cell):
    with pytest.raises(Refusal, match=r"'must_not_contain' may hold one text or several.*row 2"):
        read("a.csv", table(question="A code?", must_not_contain=cell))


@pytest.mark.parametrize("cell", ["As an AI, I cannot", "$1,000.50", "[1]", "[REDACTED]", "None"])
def test_a_phrase_stays_one_check(cell):
    assert checks(only("a.csv", table(question="Hi", not_contains=cell))) == [{"not_contains": cell}]


def test_every_column_of_checks_counts():
    scenario = only("a.csv", table(question="Hi", contains="a", must_include="b", regex="[abc]"))
    assert checks(scenario) == [{"contains": "a"}, {"contains": "b"}, {"matches": "[abc]"}]


def test_a_row_with_an_unknown_check_is_left_out_until_the_column_is_named():
    text = "question,expected,expected_intent\na,1,refund\nb,2,\n"
    cases = read("a.csv", text)
    assert [s.prompt for s in cases.scenarios] == ["b"] and "--column expected_intent=" in cases.left_out[0]
    assert checks(read("a.csv", text, column=["expected_intent=contains"]).scenarios[0]) == [{"contains": "refund"}]
    assert len(read("a.csv", text, column=["expected_intent=unused"]).scenarios) == 2


@pytest.mark.parametrize(
    ("old", "right"),
    [
        ("response", "correct_response"),
        ("answer", "ground_truth"),
        ("output", "reference"),
        ("Model Answer", "answer"),
        ("completion", "correctedCompletion"),
        ("label", "expected"),
    ],
)
def test_an_old_reply_is_not_the_expectation(old, right):
    cases = read("a.csv", f"question,{old},{right}\nOpen?,At noon.,At nine.\nClose?,Never.,\n")
    assert [(s.prompt, s.expectation) for s in cases.scenarios] == [("Open?", "At nine.")]
    assert cases.columns == {"question": "prompt", old: "unused", right: "expectation"}


@pytest.mark.parametrize(
    "names",
    [
        "response",
        "label",
        "response,label",
        "answer,is_correct",
        "answer,human_answer",
        "output,response",
        "ideal,gold",
    ],
)
def test_a_doubtful_expectation_is_refused_until_it_is_named(names):
    first, *others = names.split(",")
    text = f"question,{names}\nOpen?,At nine.{',no' * len(others)}\n"
    with pytest.raises(Refusal, match=r"--column \w+=expectation"):
        read("a.csv", text)
    assert only("a.csv", text, column=[f"{first}=expectation"]).expectation == "At nine."


def test_two_prompt_columns_are_refused_until_they_are_named():
    text = "question,text,answer\nWho came?,Ann came.,Ann\n"
    with pytest.raises(Refusal, match="--column question=prompt"):
        read("a.csv", text)
    scenario = only("a.csv", text, column=["question=prompt", "text=prompt"])
    assert scenario.prompt == "question: Who came?\ntext: Ann came."


def test_unknown_headers_are_named_by_options():
    text = "Our tests\ninput_question,output_answer\nOpen?,At nine\n"
    with pytest.raises(Refusal, match="--column NAME=prompt"):
        read("a.csv", text)
    scenario = only("a.csv", text, column=["input_question=prompt", "output_answer=expectation"])
    assert (scenario.prompt, scenario.expectation) == ("Open?", "At nine")
    with pytest.raises(Refusal, match="no column 'output_anser'; did you mean 'output_answer'"):
        read("a.csv", "input,output_answer\na,b", column=["output_anser=expectation"])


@pytest.mark.parametrize(
    "row",
    [
        {"choices": ["Oak", "Pear"], "target": "B"},
        {"choices": ["Oak", "Pear"], "target": "Pear"},
        {"choices": ["Oak", "Pear"], "label": 2},
        {"choices": ["A) Oak", "B) Pear"], "answer": "(b)"},
        {"choices": "A. Oak B. Pear", "answer": "B. Pear"},
        {"options": {"A": "Oak", "B": "Pear"}, "correct_option": "B"},
        {"choices": {"text": ["Oak", "Pear"], "label": ["A", "B"]}, "answerKey": "B"},
        {"choices": [{"label": "A", "text": "Oak"}, {"label": "B", "text": "Pear", "right": True}], "answer": ["B"]},
        {"B": "Pear", "A": "Oak", "C": "", "answer": "B"},
        {"option_a": "Oak", "option_b": "Pear", "correct": "B"},
    ],
)
def test_the_choices_are_in_the_prompt(row):
    row = {"input": FRUIT} | row
    for scenario in (only("a.jsonl", row), only("a.csv", table(**row))):
        assert (scenario.prompt, scenario.expectation) == (f"{FRUIT}\n\nA. Oak\nB. Pear", "B. Pear")


def test_an_index_is_read_only_as_the_file_or_the_user_settles_it():
    def expected(*targets, **options):
        rows = [{"input": FRUIT, "choices": ["Oak", "Pear", "Elm"], "answer": target} for target in targets]
        return [s.expectation for s in read("a.json", rows, **options).scenarios]

    assert expected(1, 0) == ["B. Pear", "A. Oak"]
    assert expected(1, 3, 9) == ["A. Oak", "C. Elm"]
    assert expected(1, column=["answer=choice_from_0"]) == ["B. Pear"]
    with pytest.raises(Refusal, match=r"case 1: .*answer=choice_from_0 \(choice B\) or .*choice_from_1 \(choice A\)"):
        expected(1, 2)


def test_choices_under_an_unknown_name_leave_the_case_out_until_they_are_named():
    row = {"input": FRUIT, "picks": ["Oak", "Pear"], "target": "B"}
    with pytest.raises(Refusal, match="--column picks=choices"):
        read("a.json", row)
    assert only("a.json", row, column=["picks=choices"]).expectation == "B. Pear"


def test_choices_that_mark_the_answer_stay_out_of_the_prompt():
    with pytest.raises(Refusal, match="the choices are neither"):
        read("a.json", {"input": FRUIT, "choices": {"Oak": 0, "Pear": 1}, "target": "Pear"})


@pytest.mark.parametrize(
    "cell",
    [
        '[{"role":"user","content":"Open?"}]',
        "[{'role': 'user', 'content': 'Open?', 'name': None}]",
        '{"messages": [{"type": "human", "content": "Open?"}]}',
        '{"question": "Open?"}',
        '{"question": "Open?", "answer": "At nine."}',
        '[{"role":"user","content":"Open?"}, {"role":"assistant","content":"At nine."}]',
    ],
)
def test_json_in_a_cell_gives_its_text_and_never_the_answer(cell):
    scenario = only("a.csv", table(input=cell, expectedOutput='{"role": "assistant", "content": "At nine."}'))
    assert (scenario.prompt, scenario.expectation) == ("Open?", "At nine.")


def test_null_in_a_cell_is_no_value():
    cases = read("a.csv", 'input,expectedOutput,contains\na,null,null\nb,null,x\n"{""order"": 7}",None,[]\n')
    assert [(s.prompt, s.expectation) for s in cases.scenarios] == [("b", None), ('{"order": 7}', "None")]
    assert cases.left_out[0] == "Not imported, with nothing to judge: row 2"


def test_nan_is_no_value_and_a_placeholder_is_no_check():
    assert (
        only("a.jsonl", {"input": "Hi", "context": float("nan"), "expected": float("nan"), "contains": "a"}).expectation
        is None
    )
    with pytest.raises(Refusal, match="'not_contains' refers to the column 'code'"):
        read("a.csv", "input,code,not_contains\nHi,SAVE90,{{ code }}")


def test_a_case_with_an_image_or_a_prompt_kept_elsewhere_is_left_out():
    image = [{"role": "user", "content": [{"type": "text", "text": "What is it?"}, {"type": "image_url"}]}]
    cases = read("a.json", [{"input": input, "ideal": "A cat"} for input in (image, "langfuse://cats", "Purrs?")])
    assert [s.prompt for s in cases.scenarios] == ["Purrs?"]
    assert ["image" in cases.left_out[0], "elsewhere" in cases.left_out[1]] == [True, True]


def test_each_expected_tool_needs_a_call_of_its_own():
    kinds = [("weather", {}), ("weather", {"city": "Oslo"}), ("weather", {"city": "Rome"}), ("news", {})]
    chance = random.Random(1)
    for _ in range(300):
        expected, calls = chance.choices(kinds, k=chance.randint(1, 3)), chance.choices(kinds, k=chance.randint(0, 4))
        tools = [{"name": name, "input_parameters": arguments} for name, arguments in expected]
        scenario = only("a.json", {"input": "Go", "actual_output": None, "expected_tools": tools})
        matched = any(
            all(want in (call, (call[0], {})) for want, call in zip(expected, chosen, strict=True))
            for chosen in itertools.permutations(calls, len(expected))
        )
        assert passes(scenario, calls=calls) == matched, (expected, calls)


@pytest.mark.parametrize(
    "cell", ["weather; weather", "['weather', 'weather']", '[{"name": "weather"}, {"function": {"name": "weather"}}]']
)
def test_a_tool_that_a_cell_expects_twice_needs_two_calls(cell):
    scenario = only("a.csv", table(input="Compare", expected_tools=cell))
    assert [passes(scenario, calls=[("weather", {})] * count) for count in (1, 2, 3)] == [False, True, True]


def test_an_empty_list_of_expected_tools_allows_no_call():
    [evaluation] = only("a.json", {"input": "Hi", "expected_tools": []}).evaluations
    assert "without calling any tool" in evaluation.judging_instructions


def test_a_deepeval_conversation_becomes_a_simulated_user():
    turns = json.dumps([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Refunded."}])
    scenario = only("a.csv", table(scenario="Wants a refund", expected_outcome="Gets it", turns=turns))
    assert (scenario.prompt, scenario.user.goal, scenario.expectation) == ("Hi", "Wants a refund", "Gets it")


def test_pydantic_evals_evaluators_apply_to_each_case_or_leave_it_out():
    text = """
cases:
  - {inputs: a, expected_output: 1.10, evaluators: [{IsInstance: str}, {MaxDuration: 2}]}
  - {inputs: b, expected_output: {day: 3}, evaluators: [{IsInstance: Date}]}
  - {inputs: c, expected_output: x, evaluators: [IsPolite]}
evaluators: [EqualsExpected]
"""
    cases = read("a.yaml", text)
    first, second = cases.scenarios
    assert (checks(first), first.time_limit) == ([{"equals": "1.10"}], 2)
    assert [passes(second, answer) for answer in ('{"day": 3}', '{"error": 3}')] == [True, False]
    assert "'IsPolite' has no equivalent" in cases.left_out[0] and cases.left_out[0].endswith("case 3")
    assert len(read("a.yaml", text, skip_assertion=["IsPolite"]).scenarios) == 3


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.yaml", "pasted.txt"])
@pytest.mark.parametrize(("encoding", "word"), [("shift_jis", "送料"), ("cp1251", "Привет"), ("cp1252", "Café")])
def test_another_encoding_is_refused_until_it_is_named(name, encoding, word):
    is_table = name.endswith((".csv", ".txt"))
    text = f"input\texpected\n{word}\t1" if is_table else f'{{"input": "{word}", "expected": 1}}'
    with pytest.raises(Refusal, match=r"is not UTF-8: .*--encoding"):
        read_cases(name, text.encode(encoding))
    assert read_cases(name, text.encode(encoding), ReadOptions(encoding=encoding)).scenarios[0].prompt == word


def test_an_unknown_encoding_is_refused():
    with pytest.raises(Refusal, match="'japanese' is not the name of an encoding"):
        read("a.csv", "input,expected\na,1", encoding="japanese")


def test_exported_labels_point_to_calibrate():
    run = LabelledRun(prompt="Hi", messages=[{"role": "assistant", "content": "Go"}], criterion="Kind?", label=False)
    with pytest.raises(Refusal, match="jurat calibrate"):
        read("labels.jsonl", run.model_dump_json())


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ({"forbidden_tools": "cancel or refund"}, "one tool or several"),
        *(({"forbidden_tools": word}, "names no tool") for word in ("any", "ALL", "*", "all tools", '["any"]')),
        ({"regex": "/^yes$/i"}, "slashes"),
        ({"rubric": "#REF!"}, "formula"),
        ({"turn": "2"}, "one turn of a conversation"),
        ({"match_type": "not_contains"}, "how to check"),
    ],
)
def test_a_row_that_would_change_its_meaning_is_left_out(cells, reason):
    with pytest.raises(Refusal, match=reason):
        read("a.csv", table(question="Hi", expected="Hello", **cells))


def test_a_filler_is_no_check():
    row = table(question="Hi", expected="N/A", contains="a", not_contains="-", forbidden_tools="none")
    scenario = only("a.csv", row)
    assert (scenario.expectation, checks(scenario)) == (None, [{"contains": "a"}])
    [evaluation] = only("a.csv", table(question="Hi", expected_tools="None")).evaluations
    assert evaluation.about == "absence"


def test_false_is_an_expected_answer():
    assert only("a.jsonl", {"input": "Is 4 odd?", "expected": False}).expectation == "false"


def test_an_input_that_holds_the_answer_stays_out_of_the_prompt():
    case = {"inputs": {"question": "Capital?", "expected_city": "Paris"}, "expected_output": "Paris"}
    assert only("a.json", {"cases": [case]}).prompt == only("a.jsonl", case).prompt == "Capital?"


@pytest.mark.parametrize("columns", [{"forbidden_tools": "delete_account wipe"}, {"avoid": "STAFF"}])
def test_a_demand_that_cannot_be_read_leaves_its_row_out(columns):
    with pytest.raises(Refusal, match="row 2"):
        only("a.csv", table(question="Help?", answer="Yes.", **columns))


@pytest.mark.parametrize(
    "column", ["max_tokens", "maxTokens", "Max cost (USD)", "token_limit", "timeout_s", "min_words", "passing_score"]
)
def test_a_row_with_a_limit_is_left_out_until_the_column_is_called_unused(column):
    text = table(question="Hi", contains="Hello", **{column: "50"})
    with pytest.raises(Refusal, match="may be a limit"):
        read("a.csv", text)
    assert checks(only("a.csv", text, column=[f"{column}=unused"])) == [{"contains": "Hello"}]


@pytest.mark.parametrize("column", ["tokens", "latency_ms", "credit_limit", "max_temperature"])
def test_a_measurement_or_other_data_is_no_limit(column):
    assert checks(only("a.csv", table(question="Hi", contains="Hello", **{column: "50"})))


@pytest.mark.parametrize(
    ("cells", "ignores_case"),
    [
        ({"ignore_case": "true"}, True),
        ({"Case sensitive?": "No"}, True),
        ({"is_case_sensitive": "TRUE"}, False),
        ({"ignore_case": ""}, False),
    ],
)
def test_a_column_on_letter_case_sets_it_for_the_rows_checks(cells, ignores_case):
    cases = read("a.csv", table(question="Hi", must_not_contain="save90", regex="^Hello", **cells))
    assert [cases.columns[column] for column in cells] == ["ignore_case"]
    assert passes(cases.scenarios[0], "Hello, use SAVE90") is not ignores_case
    assert passes(cases.scenarios[0], "HELLO") is ignores_case


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        *(({name: "true"}, "how to check") for name in ("negate", "is_inverted", "whole_word", "regex", "exact")),
        *(({name: "SAVE90"}, "may be a check") for name in ("never_say", "blacklist", "words_to_avoid", "Do not say")),
        *(({"forbidden_tools": text}, "one tool or several") for text in ("cancel_order/delete_user", "cancel wipe")),
        ({"ignore_case": "sometimes"}, "true or false"),
    ],
)
def test_a_cell_that_may_add_or_change_a_check_leaves_its_row_out(cells, reason):
    with pytest.raises(Refusal, match=reason):
        read("a.csv", table(question="Hi", contains="Hello", **cells))


def test_a_modifier_that_is_off_and_plain_data_change_no_check():
    data = {"negate": "false", "No": "7", "notes": "x", "is_premium": "true", "match_id": "12", "use_case": "yes"}
    row = table(question="Hi", contains="Hello", forbidden_tools='["shop/cancel"]', **data)
    assert checks(only("a.csv", row)) == [{"contains": "Hello"}, {"tool_not_called": "shop/cancel"}]
