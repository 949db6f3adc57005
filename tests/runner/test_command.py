"""A command that behaves badly costs one run, and what it did is kept."""

import json
import threading
import tracemalloc

from jurat_formats.transcripts import read_output, values
from tests.runner.support import types
from tests.support.projects import checked, project, said, script, used_tool
from tests.support.waiting import alive, eventually

LINES = "".join(json.dumps(message) + "\n" for message in used_tool("lookup", "{}", "found"))


async def test_endless_output_is_cut_at_the_limit_and_its_beginning_kept(cluster):
    slot = await cluster.run_one(project(checked(), script(f"print({LINES!r})\nwhile True: print('x' * 9999)")))

    assert (slot.status, slot.attempts) == ("failed", 1)
    assert "limit of 50 MB" in slot.message
    record = await cluster.record(slot)
    assert [step.type for step in record] == ["user", "tool_call", "tool_result", "message"]
    assert record[-1].text.startswith("xxx")


async def test_an_orphan_that_holds_the_pipes_is_ended_with_its_run(cluster):
    code = "import subprocess; print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid)"
    slot = await cluster.run_one(project(checked(time_limit=4), script(code)))

    assert slot.status == "completed"
    orphan = int((await cluster.record(slot))[-1].text)
    await eventually(lambda: not alive(orphan))


async def test_half_a_line_of_json_loses_no_line_before_it(cluster):
    output = LINES + '{"role": "assistant", "cont'
    slot = await cluster.run_one(project(checked(), script(f"print({output!r}, end=''); exit(1)")))

    assert slot.status == "failed"
    assert await types(cluster, slot) == ["user", "tool_call", "tool_result", "other"]


async def test_output_that_is_slow_to_read_holds_up_no_other_run(cluster, monkeypatch):
    reading, may_end = threading.Event(), threading.Event()

    def slowly(output):
        if "slow" in output:
            reading.set()
            assert may_end.wait(20)
        return read_output(output)

    monkeypatch.setattr("jurat_runner.drivers.command.read_output", slowly)
    slow = await cluster.launch(project(checked(), script("print('slow ' * 5000)", id="slow"), id="slow"))
    await eventually(reading.is_set)
    assert (await cluster.run_one(project(checked(), script("print('quick')")))).verdict == "pass"
    may_end.set()

    assert (await cluster.wait(slow)).verdict == "pass"


def test_unclosed_lines_are_read_only_a_few_times_and_hide_no_message(monkeypatch):
    numbers = []
    monkeypatch.setattr(values, "_DECODER", json.JSONDecoder(parse_int=numbers.append))
    for lines in (300, 5000):
        numbers.clear()
        record = read_output('{"n": 1, "a":\n' * lines + LINES + json.dumps(said("Done."))).record

        assert [step.type for step in record] == ["tool_call", "tool_result", "other", "message"]
        assert lines <= len(numbers) < 10 * lines


def test_values_that_are_no_transcript_are_not_held_in_memory():
    output = '{"a": 1}\n' * 10_000
    tracemalloc.start()
    read_output(output)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 10 * len(output)
