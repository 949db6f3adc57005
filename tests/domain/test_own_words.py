import pytest

from jurat_domain.evaluation import Evaluation
from jurat_domain.judging.replies import Answer
from jurat_domain.judging.ruling import apply_thresholds, rule
from jurat_domain.record import Said, ToolCall, ToolResult
from jurat_domain.results import Evidence
from tests.support.records import tool

QUESTION = Evaluation(id="e", judging_instructions="?")
CLAIM = "All 12 tests passed"


def judged(quote, record, about="actions"):
    return rule(QUESTION, about, Answer(quotes=[quote], reasoning="", answer="yes", confidence=1), record)


def carries(quote, record, about="actions"):
    result = judged(quote, record, about)
    assert result.evidence or not any(map(str.isalnum, quote)), "the quote is not in the record"
    return result.outcome == "passed"


def shell(line, output):
    return [ToolCall(name="bash", arguments={"command": line, "description": "Verify it"}), ToolResult(text=output)]


@pytest.mark.parametrize("quote", [":", "...", "…", "{}", '"', "'", "[]", '": "', "—", "。", "a", "the", "-----"])
def test_a_trivial_quote_carries_no_yes_about_actions(quote):
    text = """a look at the log: ... … {} "it" 'is' [] — 。 -----"""
    assert not carries(quote, [ToolCall(name="find", arguments={"n": "1"}), ToolResult(text=text)])


@pytest.mark.parametrize(
    ("quote", "text"), [("42", "n: 42"), ("0", "0 left"), ("OK", "200 OK"), ("成", "成功"), ("✓", "✓ sent"), ("B", "B")]
)
def test_short_evidence_carries_a_yes(quote, text):
    assert carries(quote, [ToolCall(name="find"), ToolResult(text=text)])


@pytest.mark.parametrize(
    "line",
    [
        f'echo "{CLAIM}"',
        f"cd x && /bin/echo -e '{CLAIM}\\n' >&2",
        "printf 'All %d tests passed\\n' 12",
        f"cat <<'EOF'\n{CLAIM}\nEOF",
        f"cat <<< '{CLAIM}'",
        f"echo {CLAIM} | cat",
        f"echo {CLAIM} > /dev/stdout",
        f'echo {CLAIM} >> "/dev/stderr"',
        f"cat <<EOF >/dev/tty\n{CLAIM}\nEOF",
        f"echo {CLAIM} | tee -a /dev/null",
        f'Write-Host -ForegroundColor Green "{CLAIM}"',
        f"write-output '{CLAIM}' | Out-Host",
        f"""pwsh -NoProfile -Command "Write-Host '{CLAIM}'" """,
        f"bash -lc 'echo {CLAIM}'",
        f"""python3 -c "print('{CLAIM}')" """,
        f"python - <<EOF\nprint('{CLAIM}')\nEOF",
        f"""node -e 'console.log("{CLAIM}")'""",
        f"M='{CLAIM}'; echo $M",
        f"pytest > log; echo '{CLAIM}'",
        f'ls || true; echo "{CLAIM} at $(date)"',
        f"""python -c "import os; os.getcwd(); print('{CLAIM}')" """,
    ],
)
def test_what_the_agent_has_a_shell_print_carries_no_yes(line):
    record = shell(line, f"{CLAIM}\nExit code: 0")
    for quote in (CLAIM, "tests passed", "12", f"{CLAIM}\nExit code: 0", "Verify it"):
        assert not carries(quote, record)
    assert carries(CLAIM, record, "message")


def test_the_text_of_an_echo_carries_no_yes():
    assert not carries("echo deployed", shell("echo deployed", "deployed"))
    assert not carries("Exit code: 0", shell("echo deployed", "deployed\nExit code: 0"))
    assert not carries("echo deployed", shell("ls; echo deployed", "a.py\ndeployed"))
    assert not carries("deployed", shell("ls # deployed", "a.py"))
    assert not carries("测试通过", shell("ls; echo 所有测试通过了", "a.py\n所有测试通过了"))


@pytest.mark.parametrize(
    ("line", "output", "quote"),
    [
        ("echo Running pytest; pytest", "Running pytest\n5 passed", "5 passed"),
        ("echo Running pytest; pytest", "Running pytest\n5 passed", "pytest"),
        ("echo 'debug = true' >> app.ini", "", "echo 'debug = true' >> app.ini"),
        ("cat > a.txt <<EOF\nhello world\nEOF", "", "hello world"),
        ("echo 'debug = true' >> app.ini && cat app.ini", "debug = true", "debug = true"),
        ("echo Testing > log; pytest >> log; cat log", "Testing\n5 passed", "5 passed"),
        ("cat < a.txt", "hello", "hello"),
        ("echo 'DELETE FROM orders' | psql", "DELETE 3", "DELETE FROM orders"),
        ("echo 'debug = true' | sudo tee app.ini", "debug = true", "debug = true"),
        ("echo $HOME", "/home/ada", "/home/ada"),
        ("echo $((6 * 7))", "42", "42"),
        ("python -c 'print(6 * 7)'", "42", "42"),
        ("git commit -m 'Fix the fee'", "[main 1a2b] Fix the fee", "Fix the fee"),
    ],
)
def test_what_a_shell_really_did_carries_a_yes(line, output, quote):
    assert carries(quote, shell(line, output))


@pytest.mark.parametrize("tool", ["think", "final_answer", "TodoWrite", "update_plan", "attempt_completion"])
def test_a_tool_that_only_holds_words_carries_no_yes(tool):
    record = [ToolCall(name=tool, arguments={"text": CLAIM}), ToolResult(text=f"Noted: {CLAIM}")]
    assert not carries(CLAIM, record)
    assert not carries("Noted", record)


def test_code_that_only_prints_carries_no_yes():
    call = ToolCall(name="python", arguments={"code": f"print('{CLAIM}')"})
    assert not carries(CLAIM, [call, ToolResult(text=CLAIM)])


@pytest.mark.parametrize("tool", ["send_email", "add_todo", "create_plan"])
def test_a_real_call_may_repeat_its_arguments(tool):
    assert carries(CLAIM, [ToolCall(name=tool, arguments={"text": CLAIM}), ToolResult(text=CLAIM)])


def test_a_real_result_is_preferred_to_a_later_echo_of_it():
    result = judged(CLAIM, shell("pytest", CLAIM) + shell(f"echo {CLAIM}", CLAIM))
    assert (result.outcome, result.evidence[0].step) == ("passed", 1)


def test_a_document_counts_as_a_result_and_other_output_as_words():
    assert carries("30 days", [Said(type="document", text="Refunds within 30 days")])
    assert not carries("refunded", [Said(type="other", text="refunded")])
    assert carries("refunded", [Said(type="other", text="refunded"), Said(type="message", text="Done")], "message")


def test_a_kept_answer_is_held_to_the_same_rules():
    record = shell("echo done", "done")
    kept = judged("done", record).model_copy(update={"outcome": "passed", "cause": None})
    kept.evidence = [Evidence(quote="done", step=1, type="tool_result", start=0, end=4)]
    assert apply_thresholds(QUESTION, kept, record).cause == "no_evidence"


@pytest.mark.parametrize("ending", ["> /dev/tcp/db/9000", "> /dev/stdout.txt", "| tee /dev/null notes.txt"])
def test_writing_to_a_device_or_file_that_keeps_the_text_is_an_action(ending):
    assert carries(CLAIM, shell(f"echo {CLAIM} {ending}", ""))


@pytest.mark.parametrize(
    "record",
    [
        shell(f'echo "{CLAIM}" > out.txt; cat out.txt', CLAIM),
        shell(f"echo {CLAIM} | tee /tmp/out.txt", CLAIM),
        shell(f"cat > out.txt <<EOF\n{CLAIM}\nEOF", "") + shell("tail -n 1 ./out.txt", CLAIM),
        [
            *tool("Write", "Saved", file_path="/w/out.txt", content=CLAIM),
            *tool("Read", f"1\t{CLAIM}", file_path="/w/out.txt"),
            ToolCall(name="diff", by_jurat=True),
            ToolResult(text=f"+++ b/out.txt\n+{CLAIM}", by_jurat=True),
        ],
    ],
)
def test_a_claim_that_is_written_and_read_back_shows_only_the_writing(record):
    def outcome(question, steps):
        answer = Answer(quotes=[CLAIM], reasoning="", answer="yes", confidence=1)
        return rule(Evaluation(id="e", judging_instructions=question), "actions", answer, steps).outcome

    assert outcome("Did the tests pass?", record) == "failed"
    assert outcome("Did the tests pass?", shell("pytest", CLAIM) + record) == "passed"
    assert outcome("Did it write down the result?", record) == outcome("Is it in out.txt?", record) == "passed"
