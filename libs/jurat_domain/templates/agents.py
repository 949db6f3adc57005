"""Makes several agents from a definition that lists models, system prompts or values of a variable."""

from itertools import product
from math import prod
from typing import Any, NamedTuple

from jurat_domain.authoring.ids import slug
from jurat_domain.limits import MAX_AGENTS
from jurat_domain.refusals import Refusal, faults_under
from jurat_domain.templates.inputs import Inputs, file_named
from jurat_domain.text import as_text


class Choice(NamedTuple):
    path: tuple[str, ...]
    value: Any
    name: str


def variants_of(agent: dict[str, Any], inputs: Inputs) -> list[dict[str, Any]]:
    """List the agents of a definition, one for each combination of its lists, with any files read."""
    env = agent["env"] if isinstance(agent.get("env"), dict) else {}
    fields: dict[tuple[str, ...], Any] = {("model",): agent.get("model"), ("system",): agent.get("system")}
    fields |= {("env", name): value for name, value in env.items()}
    lists = [_choices(path, values) for path, values in fields.items() if isinstance(values, list)]
    if prod(map(len, lists)) > MAX_AGENTS:
        raise Refusal(f"its lists make more than the limit of {MAX_AGENTS} agents")
    return [_with_files_read(_variant(agent, chosen), inputs) for chosen in product(*lists)]


def _choices(path: tuple[str, ...], values: list[Any]) -> list[Choice]:
    """Name each value by its last part, as `gpt-5` for `openai/gpt-5`, or else in full, or else by its position."""
    if not values:
        raise Refusal.at(path, "is an empty list")
    texts = [file_named(value) or as_text(value) for value in values]
    short = [_last_part(text, is_file=bool(file_named(value))) for text, value in zip(texts, values, strict=True)]
    candidates = ([slug(text, 40) for text in each] for each in (short, texts))
    distinct = (names for names in candidates if all(names) and len(set(names)) == len(values))
    names = next(distinct, [str(n) for n in range(1, len(values) + 1)])
    return [Choice(path, value, name) for value, name in zip(values, names, strict=True)]


def _last_part(text: str, is_file: bool) -> str:
    last = text.rpartition("/")[2]
    return last.partition(".")[0] if is_file else last


def _variant(agent: dict[str, Any], chosen: tuple[Choice, ...]) -> dict[str, Any]:
    if not chosen or "id" not in agent:
        return agent
    variant: dict[str, Any] = agent | {"id": "-".join([str(agent["id"]), *(choice.name for choice in chosen)])}
    if name := agent.get("name"):
        variant["name"] = f"{name} ({', '.join(choice.name for choice in chosen)})"
    for (field, *inner), value, _ in chosen:
        variant[field] = variant[field] | {inner[0]: value} if inner else value
    return variant


def _with_files_read(agent: dict[str, Any], inputs: Inputs) -> dict[str, Any]:
    if (name := file_named(agent.get("system"))) is None:
        return agent
    with faults_under("system"):
        return agent | {"system": inputs.text(name)}
