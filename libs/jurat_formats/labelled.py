"""Reads calibration files: JSON Lines with a labelled run on each line."""

from jurat_domain.judging.calibration import LabelledRun
from jurat_domain.record import Record, with_prompt
from jurat_domain.refusals import Refusal
from jurat_domain.text import parse_json
from jurat_formats.places import errors_at
from jurat_formats.transcripts import read_transcript


def read_labelled(text: str) -> list[tuple[LabelledRun, Record]]:
    if rows := [_row(line, f"line {number}") for number, line in enumerate(text.split("\n"), 1) if line.strip()]:
        return rows
    raise Refusal("has no labelled run")


def _row(line: str, place: str) -> tuple[LabelledRun, Record]:
    try:
        fields = parse_json(line)
    except ValueError as error:
        raise Refusal(f"{place} is not JSON: {error}") from None
    with errors_at(place):
        row = LabelledRun.model_validate(fields)
    with errors_at(f"{place}: messages"):
        transcript = read_transcript(row.messages)
    row.id = row.id or place
    return row, transcript.record if transcript.has_prompt else with_prompt(row.prompt, transcript.record)
