"""Pins an A2A agent to the version that its card states."""

import os
from time import monotonic

from jurat_domain.agents import Agent
from jurat_domain.agents.a2a import A2aAgent
from jurat_domain.refusals import Refusal
from jurat_domain.secrets import MissingSecret, Secrets
from jurat_domain.text import parse_json

_TIMEOUT_SECONDS = 10
_MAX_BYTES = 1_000_000


def with_card_version(agent: Agent) -> Agent:
    if not isinstance(agent, A2aAgent) or agent.card_version:
        return agent
    card = _fetch_card(agent)
    version = card.get("version") if isinstance(card, dict) else None
    if not isinstance(version, str) or not 0 < len(version) <= 500:
        raise _refusal(agent, "it states no version")
    return agent.model_copy(update={"card_version": version})


def _fetch_card(agent: A2aAgent) -> object:
    import httpx  # Slow to import, and rarely needed.

    secrets = Secrets(os.environ)
    content = b""
    deadline = monotonic() + _TIMEOUT_SECONDS
    try:
        url, headers = secrets.fill(agent.card_url), secrets.fill_headers(agent.headers)
        with httpx.stream("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS) as response:
            if response.status_code != 200:
                raise _refusal(agent, f"HTTP {response.status_code}")
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > _MAX_BYTES or monotonic() > deadline:
                    raise _refusal(agent, f"it does not end within 1 MB and {_TIMEOUT_SECONDS} seconds")
        return parse_json(content)
    except MissingSecret as missing:
        raise _refusal(agent, f"{str(missing).split()[0]} is not set here") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        # Give only the type, since the error's text may quote a secret header.
        raise _refusal(agent, type(error).__name__) from None
    except ValueError:
        raise _refusal(agent, "it is not JSON") from None


def _refusal(agent: A2aAgent, cause: str) -> Refusal:
    return Refusal.at(["url"], f"cannot read the card at {agent.card_url}: {cause}. Mend that, or give card_version")
