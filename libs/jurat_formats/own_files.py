"""Recognises project files and Jurat's outputs by content. Both can hold evaluations, which no agent may see."""

import re
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from jurat_domain.limits import MAX_BYTES
from jurat_domain.project import Project
from jurat_domain.refusals import Refusal
from jurat_domain.scripts import is_code
from jurat_formats.documents import parse_document, read_head
from jurat_formats.project_inputs import FolderInputs

_DOCUMENT_SUFFIXES = (".yaml", ".yml", ".json")
_RESULT_SUFFIXES = (".json", ".jsonl", ".xml", ".md", ".html", ".csv", ".jurat")
_BACKUP = b"jurat backup 1\n"
_PROJECT_KEYS = [re.compile(rb"""\b%b["']?\s*:""" % key) for key in (b"experiments", b"scenarios")]
_POSSIBLE_PROJECT_KEY = re.compile(rb"""\b(agents|schedules)["']?\s*:""")
_HEAD_BYTES = 16_384

# A file is Jurat's output if its first _HEAD_BYTES contain every mark of one tuple.
_RESULT_MARKS: tuple[tuple[bytes, ...], ...] = (
    (b'"format"', b'"jurat-results"'),  # --save
    (b'<testsuites name="jurat"',),  # --junit
    (b"**Jurat:** `",),  # --summary
    (b"## Jurat\n\n- `",),  # --summary, as release 0.1.0 wrote it
    ("<title>Report · Jurat</title>".encode(),),  # --html
    (b"run_id,scenario,agent,agent_version,",),  # Exported results
    (b'"run_id":', b'"evaluation_score":'),  # Result rows
    (b'"flaky_scenarios":',),  # Executions
    (b'"evaluation_results":', b'"run_id":'),  # Runs
    (b'"by_jurat":',),  # Records
    (b'"cannot_tell":',),  # Comparisons
)
_OUTPUT_MARKS: tuple[tuple[bytes, ...], ...] = (
    *_RESULT_MARKS,
    (b'<testsuite name="pytest"',),  # `pytest --junitxml`
    (b'"messages":', b'"criterion":', b'"label":'),  # Exported labels
    (b'"stale_reasons":',),  # Standing verdicts
    (b'"digest":', b'"definition":'),  # Agents
    (b'"executions":', b'"schedules":', b'"hints":'),  # `jurat apply`
    (b'"blob_chunks":', b'"last_sequence":'),  # `jurat backup`
    (b'"specversion":', b'"jurat.'),  # Events
    (b'"$schema"', b'"A2aAgent"'),  # `jurat schema`
    (b'"JURAT_URL":', b'"JURAT_API_KEY":'),  # `jurat env`
)
_OUTPUT_PREFIXES = (_BACKUP, b"jurat: ", b"Jurat is up at ", b'{"data": []}')
# Match Jurat's unusual spacing, as in {"data": [{"id":"a"
_PRINTED_LIST = re.compile(rb'\{"data": \[\n?\{"\w+":[^ ]')
_PROGRESS = re.compile(
    rb": execution [0-9a-f]{16}, [\d,]+ slot|\A[\w.-]+: (?:regressed\.|improved\.|no regression\.|cannot tell)"
)
# `pytest --jurat` goes on writing this during a run. With -q, it starts with a mark for each test.
_PYTEST_OUTPUT = re.compile(rb"=+ test session starts =|bringing up nodes\.\.\.\n|[.sxXFE]+ +\[ *\d+%\]|\.[.sxXFE]*\Z")


def is_project_file(path: Path | str) -> bool:
    """Say whether a file defines experiments, even if it is not the project file in use."""
    if not str(path).lower().endswith(_DOCUMENT_SUFFIXES):
        return False
    content = read_head(path, MAX_BYTES).replace(b"\0", b"")
    return all(key.search(content) for key in _PROJECT_KEYS)


def holds_results(path: Path | str) -> bool:
    """Say whether a file is a baseline, a report or a backup. Other output of Jurat's looks too like a task's data."""
    if not str(path).lower().endswith(_RESULT_SUFFIXES):
        return False
    head = read_head(path, _HEAD_BYTES)
    return head.startswith(_BACKUP) or any(all(mark in head for mark in marks) for marks in _RESULT_MARKS)


def is_jurat_file(path: Path | str) -> bool:
    if is_code(str(path)):
        return False
    head = read_head(path, _HEAD_BYTES)
    if head.startswith(_OUTPUT_PREFIXES) or _PRINTED_LIST.match(head) or _PROGRESS.search(head):
        return True
    if _PYTEST_OUTPUT.match(head) or any(all(mark in head for mark in marks) for marks in _OUTPUT_MARKS):
        return True
    return is_project_file(path) or (bool(_POSSIBLE_PROJECT_KEY.search(head)) and _reads_as_project(path))


def _reads_as_project(path: Path | str) -> bool:
    """Validate the whole file, since an agent's own settings may also have an `agents` key."""
    if str(path).lower().endswith(_DOCUMENT_SUFFIXES):
        with suppress(Refusal, ValidationError):
            Project.model_validate(
                parse_document(read_head(path, MAX_BYTES).decode(errors="replace"), is_json=False),
                context=FolderInputs(Path(path).parent),
            )
            return True
    return False
