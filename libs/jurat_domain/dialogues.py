"""Take the user's words out of an answer that is printed as a dialogue: `User: …`, and then `Agent: …`."""

import re

_LABEL = r"(?im)^[^\w\n]{0,5}(?:%s)[*_]{0,2}[:>\]][*_]{0,2}"
_USERS_LABEL = re.compile(_LABEL % "user|human|you|customer|question|q|prompt|input")
_AGENTS_LABEL = re.compile(_LABEL % r"\w{0,30}(?:agent|assistant|bot)|ai|answer|a|response|reply|output")


def split_dialogue(message: str, prompt: str) -> tuple[str, str]:
    """Return what comes before the agent's turn, and that turn, or nothing for a turn that is only its label.

    The first part is empty unless the message repeats the prompt. A dialogue that it quotes stays in the answer.
    """
    opening = _USERS_LABEL.search(message)
    if opening is None or not prompt.strip() or prompt.strip() not in message:
        return "", message
    before = message[: opening.start()]
    is_quoted = before.rstrip().endswith(":") or "```" in before
    echo = re.compile(rf"(?<!\w){re.escape(prompt.strip())}[ \t\r]*$", re.MULTILINE).search(message, opening.end())
    turn = _AGENTS_LABEL.search(message, echo.end()) if echo else None
    if turn is None or is_quoted:
        return "", message
    if message[turn.end() :].strip():
        return message[: turn.start()].strip(), message[turn.start() :]
    return message.strip(), ""
