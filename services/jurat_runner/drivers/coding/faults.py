"""Tells from a coding agent's error report whether the setup, the provider or the agent is at fault."""

import re

from jurat_domain.provider_limits import ACCOUNT_SPENT, INPUT_FLAGGED, OVER_TOKEN_RATE
from jurat_runner.attempt import Ended

_STATUS = r"(?:status|API Error|HTTP):? "
_FATAL = re.compile(
    rf"{_STATUS}40[1-4]\b|authentication_(?:failed|error)|billing_error|(?:invalid|incorrect)[ _](?:x-)?api[ _-]key"
    r"|quota exceeded|model_not_found|not logged in",
    re.IGNORECASE,
)
_TRANSIENT = re.compile(
    rf"{_STATUS}(?:408|429|5\d\d)\b|rate[ _]limit|too many requests|overloaded|server_error|high demand|at capacity"
    r"|stream disconnected|connection (?:error|refused|failed)|unable to connect|error sending request"
    r"|request timed out|reconnecting",
    re.IGNORECASE,
)


def classify_error(report: str, what_to_check: str) -> Ended:
    if INPUT_FLAGGED.search(report):
        return Ended("error", f"the provider's moderation refused the input: {report}", final=True)
    if OVER_TOKEN_RATE.search(report):
        return Ended("error", f"a request is over the account's limit of tokens per minute: {report}", final=True)
    if ACCOUNT_SPENT.search(report):
        return Ended("error", f"its quota is spent (check {what_to_check}): {report}", halts=True)
    if _FATAL.search(report):
        return Ended("error", f"the provider refuses it (check {what_to_check}): {report}", halts=True)
    if _TRANSIENT.search(report):
        return Ended("error", f"the provider did not answer: {report}")
    return Ended("failed", f"the agent gave up: {report}")
