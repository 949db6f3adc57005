"""Lists the calls that the gateway forwards, and finds the operator's endpoint and key for each."""

import os
from typing import Literal, NamedTuple

from jurat_domain.secrets import PREFIX, Secrets

Provider = Literal["OPENAI", "ANTHROPIC"]


class Route(NamedTuple):
    provider: Provider
    history_key: str | None = None
    """The request's field that holds the conversation. Without one, the call adds no steps."""
    is_billed: bool = True
    has_reply_steps: bool = False


CHAT = "/v1/chat/completions"
RESPONSES = "/v1/responses"
ROUTES = {
    CHAT: Route("OPENAI", "messages", has_reply_steps=True),
    RESPONSES: Route("OPENAI", "input", has_reply_steps=True),
    "/v1/responses/compact": Route("OPENAI", "input"),
    "/v1/responses/input_tokens": Route("OPENAI", is_billed=False),
    "/v1/embeddings": Route("OPENAI"),
    "/v1/messages": Route("ANTHROPIC", "messages", has_reply_steps=True),
    "/v1/messages/count_tokens": Route("ANTHROPIC", is_billed=False),
}
_PUBLIC_URLS = {"OPENAI": "https://api.openai.com/v1", "ANTHROPIC": "https://api.anthropic.com"}


class NoEndpoint(Exception):
    """The operator's settings for a provider are missing or wrong."""


class Endpoint(NamedTuple):
    provider: Provider
    base_url: str
    key: str
    settings: str
    """The names of the settings to check if the provider refuses."""

    def url_of(self, path: str) -> str:
        # By their SDKs' customs, OpenAI's base URL ends in /v1 and Anthropic's does not.
        if self.provider == "OPENAI":
            return self.base_url + path.removeprefix("/v1")
        return self.base_url.removesuffix("/v1/messages").removesuffix("/v1") + path

    @property
    def login(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.provider == "OPENAI" else {"x-api-key": self.key}


def endpoint_of(provider: Provider, secrets: Secrets) -> Endpoint:
    """Prefer the project's own settings. The shared key never goes to a project's own URL."""
    key_name, url_name = f"{provider}_API_KEY", f"{provider}_BASE_URL"
    own_key, own_url = secrets.projects_own(key_name), secrets.projects_own(url_name)
    if own_url and not own_key:
        raise NoEndpoint(f"this project has its own {url_name}, so it needs its own {key_name} too")
    key = (own_key or os.environ.get(key_name) or os.environ.get(PREFIX + key_name, "")).strip()
    url = (own_url or os.environ.get(url_name) or os.environ.get(f"{provider}_API_BASE", "")).strip()
    if not key:
        raise NoEndpoint(f"the gateway needs {key_name}: set it for the runner, or for a command in the project's .env")
    if not (key.isascii() and key.isprintable()):
        raise NoEndpoint(f"{key_name} holds a line break or other than ASCII")
    if url and not url.startswith(("http://", "https://")):
        raise NoEndpoint(f"{url_name} should start with http:// or https://")
    names = f"{key_name} and {url_name}" if url else key_name
    settings = f"the project's own {names}" if own_key else names
    return Endpoint(provider, url.rstrip("/") or _PUBLIC_URLS[provider], key, settings)
