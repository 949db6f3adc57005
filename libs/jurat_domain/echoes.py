"""Telling the new steps of a turn from the conversation so far, which an agent may report again."""

from collections import Counter

from jurat_domain.record import Record, Said, Step, quotable


def new_steps(record: Record, reported: Record, context: str | None) -> Record:
    """Leave out the echo of the user's last words, and the steps before it that the record has already.

    Words before the echo that the record lacks, such as examples in a prompt, are kept as other output.
    """
    echo = _echo(record, reported, context)
    if echo is None:
        return reported
    known = Counter(map(_identity, record))
    earlier: Record = []
    for step in reported[:echo]:
        if known[_identity(step)] > 0:
            known[_identity(step)] -= 1
        elif step.type != "user":
            earlier.append(Said(type="other", text=step.text) if step.type == "message" else step)
    return earlier + reported[echo + 1 :]


def _echo(record: Record, reported: Record, context: str | None) -> int | None:
    """Find where the user's last message is repeated, skipping repeats of identical earlier messages."""
    asked = [(index, step.text.strip()) for index, step in enumerate(reported) if step.type == "user"]
    if not asked:
        return None
    said = [step.text.strip() for step in record if step.type == "user"]
    if not said:
        return None
    echoes = [index for index, text in asked if text in (said[-1], f"{context}\n\n{said[-1]}".strip())]
    # An agent may put the words into a template of its own.
    echoes = echoes or [index for index, text in asked if said[-1] in text]
    return echoes[: said.count(said[-1])][-1] if echoes else None


def _identity(step: Step) -> tuple[str, str]:
    return step.type, quotable(step).strip()
