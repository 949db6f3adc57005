"""Converts a model agent to form fields and back. Only a field whose text changed is written."""

from jurat_api.web.forms import validate
from jurat_api.web.merging import Fields, normalize
from jurat_domain.agents import Agent
from jurat_domain.agents.model import ModelAgent
from jurat_domain.literal_keys import holds_key
from jurat_domain.refusals import Refusal

_SHOWN = ("name", "model", "system")


def as_model_agent(definition: Agent) -> ModelAgent:
    if not isinstance(definition, ModelAgent):
        raise Refusal(
            f"Only a model with a prompt can be edited here. Change this {definition.kind} agent in its project file."
        )
    return definition


def agent_fields(agent: ModelAgent) -> Fields:
    fields = {name: normalize(getattr(agent, name) or "") for name in _SHOWN}
    # Drop line ends from `name`, as its one-line <input> does.
    return fields | {"name": fields["name"].replace("\n", "")}


def agent_from(known: ModelAgent | None, agent_id: str, fields: Fields) -> ModelAgent:
    values = dict(vars(known)) if known else {"id": agent_id, "kind": "model"}
    shown = agent_fields(known) if known else {}
    for name in fields.keys() & _SHOWN:
        if (text := fields[name]) != shown.get(name):
            values.pop(name, None)
            if text.strip():
                values[name] = text if name == "system" else text.strip()
    agent = validate(ModelAgent, values)
    if holds_key(agent.model):
        raise Refusal.at(["model"], "looks like a key, which would be stored: name a model, as provider/model")
    return agent


def unshown_fields(agent: ModelAgent) -> list[str]:
    return [name for name in agent.model_dump(exclude_defaults=True) if name not in (*_SHOWN, "id", "kind")]
