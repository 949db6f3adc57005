"""Reads the prompts of a promptfoo configuration as templates."""

import csv
import io
import re
from pathlib import PurePath
from typing import Any

from jurat_domain.refusals import Refusal
from jurat_domain.text import map_text
from jurat_formats.cases.messages import chat_in
from jurat_formats.cases.promptfoo.files import Files, is_file, is_reference
from jurat_formats.cases.values import NoEquivalent, listed, text_of
from jurat_formats.documents import parse_document

_DELIMITER = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)
_JSON_CHAT = re.compile(r'\s*\[\s*\{\s*"(role|content)"')
_YAML_CHAT = re.compile(r"\s*- role:")


def read(prompts: Any, files: Files) -> list[Any]:
    """List each prompt as text or chat messages. For an unreadable prompt, list a NoEquivalent instead of raising."""
    if isinstance(prompts, dict) and not prompts.keys() & {"raw", "id"}:
        prompts = list(prompts)
    templates: list[Any] = []
    for prompt in listed(prompts):
        if isinstance(prompt, dict):
            prompt = prompt.get("raw") or prompt.get("id") or prompt
        text = text_of(prompt)
        try:
            if is_reference(text.strip()):
                templates += [found for path in files.find(text.strip()) for found in _in_file(path, files)]
            else:
                templates.append(as_chat(text))
        except NoEquivalent as reason:
            templates.append(NoEquivalent(f"the prompt {reason}"))
    return templates


def as_chat(text: str) -> Any:
    if not starts_like_chat(text):
        return text
    try:
        return chat_in(parse_document(text, is_json=bool(_JSON_CHAT.match(text)))) or text
    except Refusal:
        return text


def starts_like_chat(text: str) -> bool:
    return bool(_JSON_CHAT.match(text) or _YAML_CHAT.match(text))


def _in_file(path: str, files: Files) -> list[Any]:
    text = files.text(path)
    match PurePath(path).suffix.lower():
        case ".txt":
            texts = _DELIMITER.split(text)
        case ".jsonl":
            texts = text.split("\n")
        case ".csv":
            rows = csv.DictReader(io.StringIO(text), skipinitialspace=True)
            texts = [row.get("prompt") or "" for row in rows]
        case ".json" | ".yaml" | ".yml" if "{%" not in text and "dump" not in text:
            document = map_text(files.value(path), lambda part: files.value(part) if is_file(part) else part)
            return [chat_in(document) or document]
        case _:
            texts = [text]
    if templates := [as_chat(text.strip()) for text in texts if text.strip()]:
        return templates
    raise NoEquivalent(f"'{path}' holds no prompt")
