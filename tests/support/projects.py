"""Small projects to test with."""

import sys

BOT = {"id": "bot", "kind": "model", "model": "openai/agent"}
JUDGE = {"model": "openai/judge"}


def cases(count, **more):
    return [{"id": f"case-{n}", "prompt": f"Question {n}", "expectation": "Answers.", **more} for n in range(count)]


def asked(*evaluations, **more):
    """One scenario. An evaluation may be just its question."""
    shaped = [{"judging_instructions": e} if isinstance(e, str) else e for e in evaluations]
    return [{"id": "s", "prompt": "Go", "evaluations": [{"id": f"e{n}", **e} for n, e in enumerate(shaped)], **more}]


def checked(check=None, **more):
    return asked({"check": check or {"matches": "."}}, **more)


def tagged(**tags):
    """A scenario for each keyword, which is its id and its prompt. It passes if the answer has the word "good"."""
    good = [{"id": "e", "check": {"contains": "good"}}]
    return [{"id": id, "tags": own, "prompt": id, "evaluations": good} for id, own in tags.items()]


def project(scenarios, *agents, **more):
    agents = list(agents or [BOT])
    experiment = {"id": "exp", "agents": [a["id"] for a in agents], "judge": JUDGE, "scenarios": scenarios, **more}
    return {"agents": agents, "experiments": [experiment]}


def script(code, id="script", **more):
    """A command agent that runs this Python code."""
    return {"id": id, "kind": "command", "command": [sys.executable, "-S", "-c", code], **more}


def printing(messages):
    return script(f"import json; print(json.dumps({messages!r}))")


def used_tool(name, arguments, result):
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": result}]


def said(text):
    return [{"role": "assistant", "content": text}]
