"""What Ollama needs beyond other providers. Its window is a setting of the server, not a fact of the model."""

import os
from contextlib import suppress

import aiohttp
from pydantic import BaseModel, ValidationError

from jurat_llm.connections import http_session, proxy_for

DEFAULT_WINDOW = 4096
"""What Ollama uses with under 24 GiB of video memory."""
NO_TRUNCATION = {"extra_body": {"truncate": False}}
"""Makes Ollama refuse a long prompt instead of cutting it. Older releases ignore this."""
ADVICE = "with Ollama, raise `num_ctx` in `parameters` of an ollama_chat/ model, or the server's OLLAMA_CONTEXT_LENGTH"


class _Loaded(BaseModel):
    name: str = ""
    context_length: int = 0


class _Running(BaseModel):
    models: list[_Loaded] = []


def serves(model: str) -> bool:
    return model.startswith(("ollama/", "ollama_chat/"))


async def loaded_window(model: str) -> int | None:
    """Ask the server for the window that it runs the model with. None if the model is not loaded."""
    base = os.environ.get("OLLAMA_API_BASE") or "http://localhost:11434"
    url = f"{base.rstrip('/')}/api/ps"
    name = model.partition("/")[2]
    with suppress(aiohttp.ClientError, TimeoutError, ValidationError):
        async with http_session() as session:
            response = await session.get(url, proxy=proxy_for(url), timeout=aiohttp.ClientTimeout(total=2))
            for loaded in _Running.model_validate_json(await response.read()).models:
                if loaded.name in (name, f"{name}:latest"):
                    return loaded.context_length or None
    return None
