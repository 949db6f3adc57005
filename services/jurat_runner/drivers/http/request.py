"""Builds the request of one turn."""

import json
from collections.abc import Callable

from pydantic import JsonValue

from jurat_domain.agents.http import PLACEHOLDER, HttpAgent
from jurat_runner.attempt import Attempt


def url_of(agent: HttpAgent) -> str:
    is_base = agent.body is None and agent.url.rstrip("/").endswith("/v1")
    return f"{agent.url.rstrip('/')}/chat/completions" if is_base else agent.url


def body_of(agent: HttpAgent, attempt: Attempt, prompt: str) -> JsonValue:
    context = None if "context" in agent.placeholders else attempt.context
    system = [{"role": "system", "content": context}] if context else []
    messages: list[JsonValue] = [{**message} for message in system + attempt.chat_messages()]
    if agent.body is None:
        body: dict[str, JsonValue] = {"model": agent.model} if agent.model else {}
        if agent.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return body | {"messages": messages}
    values: dict[str, JsonValue] = {"prompt": prompt, "context": attempt.context or "", "run_id": attempt.run_id}
    return _filled(agent.body, values | {"messages": messages}, attempt.shared.secrets.fill)


def _filled(template: JsonValue, values: dict[str, JsonValue], fill_secrets: Callable[[str], str]) -> JsonValue:
    """Fill placeholders and secrets in the template's own text, never in the values put into it."""
    if isinstance(template, dict):
        return {key: _filled(item, values, fill_secrets) for key, item in template.items()}
    if isinstance(template, list):
        items: list[JsonValue] = []
        for item in template:
            filled = _filled(item, values, fill_secrets)
            items += filled if isinstance(item, str) and isinstance(filled, list) else [filled]
        return items
    if not isinstance(template, str):
        return template
    if whole := PLACEHOLDER.fullmatch(template):
        return values[whole[1]]
    # `split` alternates between plain text and the names of placeholders.
    parts = (values[part] if n % 2 else fill_secrets(part) for n, part in enumerate(PLACEHOLDER.split(template)))
    return "".join(part if isinstance(part, str) else json.dumps(part, ensure_ascii=False) for part in parts)
