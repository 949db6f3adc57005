"""Whose fault it is, from a coding agent's own report of why it stopped."""

import re

from jurat_runner.attempt import Ended

_STATUS = r"(?:status|API Error|HTTP):? "
_FOR_A_PERSON = re.compile(
    rf"{_STATUS}40[1-4]\b|authentication_(?:failed|error)|billing_error|(?:invalid|incorrect)[ _](?:x-)?api[ _-]key"
    r"|credit balance|insufficient_quota|quota exceeded|model_not_found|not logged in",
    re.IGNORECASE,
)
_PASSING = re.compile(
    rf"{_STATUS}(?:408|429|5\d\d)\b|rate[ _]limit|too many requests|overloaded|server_error|high demand|at capacity"
    r"|stream disconnected|connection (?:error|refused|failed)|unable to connect|error sending request"
    r"|request timed out|reconnecting",
    re.IGNORECASE,
)


def blame(report: str, settings: str) -> Ended:
    if _FOR_A_PERSON.search(report):
        return Ended("error", f"the provider refuses it (check {settings}): {report}", halts=True)
    if _PASSING.search(report):
        return Ended("error", f"the provider did not answer: {report}")
    return Ended("failed", f"the agent gave up: {report}")
