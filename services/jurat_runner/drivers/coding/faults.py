"""Tells from a coding agent's error report whether the setup, the provider or the agent is at fault."""

import re

from jurat_runner.attempt import Ended

_STATUS = r"(?:status|API Error|HTTP):? "
_FATAL = re.compile(
    rf"{_STATUS}40[1-4]\b|authentication_(?:failed|error)|billing_error|(?:invalid|incorrect)[ _](?:x-)?api[ _-]key"
    r"|credit balance|insufficient_quota|quota exceeded|model_not_found|not logged in",
    re.IGNORECASE,
)
_TRANSIENT = re.compile(
    rf"{_STATUS}(?:408|429|5\d\d)\b|rate[ _]limit|too many requests|overloaded|server_error|high demand|at capacity"
    r"|stream disconnected|connection (?:error|refused|failed)|unable to connect|error sending request"
    r"|request timed out|reconnecting",
    re.IGNORECASE,
)


def classify_error(report: str, what_to_check: str) -> Ended:
    if _FATAL.search(report):
        return Ended("error", f"the provider refuses it (check {what_to_check}): {report}", halts=True)
    if _TRANSIENT.search(report):
        return Ended("error", f"the provider did not answer: {report}")
    return Ended("failed", f"the agent gave up: {report}")
