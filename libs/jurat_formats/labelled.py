"""Calibration files: JSON Lines, a labelled run each."""

from pydantic import ValidationError

from jurat_domain.calibration import LabelledRun
from jurat_domain.record import Record, led_by
from jurat_domain.refusals import Refusal
from jurat_domain.text import parse_json
from jurat_formats.transcripts import read_transcript


def read_labelled(text: str) -> list[tuple[LabelledRun, Record]]:
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            rows += [_row(line, number)] if line.strip() else []
        except ValidationError as error:
            raise Refusal(f"line {number}: {Refusal.of(error.errors()).faults[0]}") from None
        except ValueError as error:
            raise Refusal(f"line {number} is not JSON: {error}") from None
        except Refusal as refusal:
            raise Refusal(f"line {number}: messages: {refusal}") from None
    if not rows:
        raise Refusal("has no labelled run")
    return rows


def _row(line: str, number: int) -> tuple[LabelledRun, Record]:
    row = LabelledRun.model_validate(parse_json(line))
    row.id = row.id or f"line {number}"
    transcript = read_transcript(row.messages)
    return row, transcript.record if transcript.has_prompt else led_by(row.prompt, transcript.record)
