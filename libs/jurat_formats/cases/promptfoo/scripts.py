"""Converts a `javascript` or `python` assertion to a check that holds a copy of its code."""

import re

from jurat_formats.cases.drafts import Draft
from jurat_formats.cases.promptfoo import adapters, outputs, sources
from jurat_formats.cases.promptfoo.files import Files, is_file
from jurat_formats.cases.promptfoo.outputs import Shape, Transform
from jurat_formats.cases.promptfoo.variables import Variables
from jurat_formats.cases.values import Fields, NoEquivalent, number, text_of

LANGUAGES = ("javascript", "python")


def add(
    assertion: Fields, transform: Transform, shapes: set[Shape], variables: Variables, files: Files, draft: Draft
) -> None:
    language = assertion["type"]
    given = _module(language, assertion.get("value"), variables, files)
    if transform.path not in (None, "$"):
        raise NoEquivalent("with 'transform'")
    # Only a text can be trimmed.
    given["parse"] = transform.path == "$" or (not transform.trims and outputs.is_parsed(given["code"], shapes))
    given["trim"] = transform.trims
    given["config"] = assertion.get("config")
    if text_of(assertion.get("threshold")):
        given["threshold"] = float(number(assertion["threshold"]))
        if not given["threshold"]:
            raise NoEquivalent("with a threshold of 0, which promptfoo's releases read differently")
    if re.search(r"\bvars\b", given["code"]):
        given["vars"] = variables.for_code(given["code"])
    arguments = {key: value for key, value in given.items() if value}
    check = {"program": list(adapters.command_for(language)), "with": arguments, "reads": ["answer"]}
    draft.evaluations.append({"id": language, "check": check})


def reads_prompt(draft: Draft) -> bool:
    codes = (each["check"]["with"]["code"] for each in draft.evaluations if each["id"] in LANGUAGES)
    return any(re.search(r"\bprompt\b", code) for code in codes)


def _module(language: str, value: object, variables: Variables, files: Files) -> Fields:
    if not isinstance(value, str) or not text_of(value):
        raise NoEquivalent("with no code")
    if not is_file(value):
        return sources.from_inline(language, variables.fill(value))
    path, function = sources.split_reference(language, value)
    return sources.from_file(language, files.code(path), function)
