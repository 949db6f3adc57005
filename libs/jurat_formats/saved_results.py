"""Writes and reads the file of `jurat run --save`, which a later run uses as its baseline."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from jurat_domain.base import Model, require_unique
from jurat_domain.comparing.outcomes import Outcomes
from jurat_domain.limits import MAX_BYTES
from jurat_domain.refusals import Refusal, refusing_invalid
from jurat_domain.text import parse_json
from jurat_formats.documents import read_text


class SavedResults(Model):
    """The file of `--save`. For an incompatible change, raise `version` and keep reading older files."""

    format: Literal["jurat-results"] = "jurat-results"
    version: Literal[1] = 1
    executions: list[Outcomes] = Field(min_length=1)


def dump_results(executions: list[Outcomes]) -> bytes:
    content = SavedResults(executions=executions).model_dump_json().encode() + b"\n"
    if len(content) > MAX_BYTES:
        raise Refusal(f"the results are past the {MAX_BYTES // 1_000_000} MB of a baseline: save fewer scenarios")
    return content


def read_results(path: Path) -> dict[str, Outcomes]:
    try:
        executions = _parse(read_text(path)).executions
        require_unique("experiments", (outcomes.execution.experiment for outcomes in executions))
    except (Refusal, ValueError) as error:
        raise Refusal(*(f"{path}: {line}" for line in str(error).splitlines())) from None
    return {outcomes.execution.experiment: outcomes for outcomes in executions}


def _parse(text: str) -> SavedResults:
    try:
        document = parse_json(text)
    except ValueError as error:
        raise Refusal(f"is not the JSON that `jurat run --save` writes: {error}") from None
    if not isinstance(document, dict) or document.get("format") != "jurat-results":
        raise Refusal("was not written by `jurat run --save`")
    if document.get("version") != 1:
        raise Refusal("has a format version that this Jurat does not know: upgrade, or save it again")
    with refusing_invalid():
        return SavedResults.model_validate(document, extra="ignore")
