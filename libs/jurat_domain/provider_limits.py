"""Recognises the refusals that are about an account or a provider's rules, and so never an agent's fault."""

import re

ACCOUNT_SPENT = re.compile(
    r"insufficient_quota|credit balance|billing_hard_limit|insufficient (?:balance|credits)|key limit exceeded"
    r"|reached your specified (?:workspace )?API usage limits|spend_limit_reached",
    re.IGNORECASE,
)
"""No request will work until a person adds credit or raises a cap."""

OVER_TOKEN_RATE = re.compile(r"request too large.{0,300}(?:tokens per (?:min|day)|\bTP[MD]\b)", re.IGNORECASE)
"""One request has more tokens than the account may use in a minute, so waiting does not help."""

INPUT_FLAGGED = re.compile(
    r"requires moderation|input was flagged|flagged_input|prompt was flagged|content_policy_violation"
    r"|ResponsibleAIPolicyViolation|content management policy|content exists risk",
    re.IGNORECASE,
)
"""The provider's moderation refused one input."""
