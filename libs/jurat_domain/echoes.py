"""Extract a turn's new steps from an agent's report, which may repeat the whole conversation."""

from collections import Counter

from jurat_domain.record import Record, Said, Step, quotable, without_printed_prompt


def new_steps(record: Record, reported: Record, context: str | None) -> Record:
    """Drop from `reported` the repeat of the user's last message, and earlier steps that are already in `record`.

    An earlier agent message that `record` lacks, such as a few-shot example, becomes an `other` step.
    """
    if prompt := next((step.text for step in reversed(record) if step.type == "user"), None):
        reported = without_printed_prompt(reported, prompt)
    echo = _find_echo(record, reported, context)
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


def _find_echo(record: Record, reported: Record, context: str | None) -> int | None:
    """Find the user's last message in `reported`. If the user has sent that text n times, take the nth match."""
    user_texts = [(index, step.text.strip()) for index, step in enumerate(reported) if step.type == "user"]
    sent = [step.text.strip() for step in record if step.type == "user"]
    if not user_texts or not sent:
        return None
    echoes = [index for index, text in user_texts if text in (sent[-1], f"{context}\n\n{sent[-1]}".strip())]
    # The agent may have wrapped the message in a prompt template.
    echoes = echoes or [index for index, text in user_texts if sent[-1] in text]
    times_sent = sent.count(sent[-1])
    return echoes[min(times_sent, len(echoes)) - 1] if echoes else None


def _identity(step: Step) -> tuple[str, str]:
    return step.type, quotable(step).strip()
