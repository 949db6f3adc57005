"""Implements `jurat agents`."""

from typing import Annotated

from typer import Argument

from jurat_cli.output import Json, print_one
from jurat_cli.session import connected
from jurat_cli.tables import Row, print_list
from jurat_domain.versions import AgentVersion

Selector = Annotated[str, Argument(help="bot, bot@3 or bot@prod.")]


def _row(agent: AgentVersion) -> Row:
    return {
        "id": agent.id,
        "version": agent.version,
        "labels": ", ".join(agent.labels),
        "kind": f"{agent.definition.kind} {agent.program_version}".strip(),
        "digest": agent.digest[:12],
        "created": agent.created_at,
    }


async def list_(as_json: Json = False) -> None:
    """List the latest version of each agent."""
    async with connected() as client:
        await print_list(client.agents(), as_json, _row)


async def versions(agent: str, as_json: Json = False) -> None:
    """List an agent's versions, newest first."""
    async with connected() as client:
        await print_list(client.agent_versions(agent), as_json, _row)


async def show(selector: Selector, as_json: Json = False) -> None:
    """Show one version: its definition and its sources."""
    async with connected() as client:
        print_one(await client.agent(selector), as_json, lambda a: a.model_dump_json(indent=2, exclude_defaults=True))


async def label(selector: Selector, label: str, as_json: Json = False) -> None:
    """Move a label to a version, as in: jurat agents label bot@3 prod"""
    async with connected() as client:
        print_one(await client.label(selector, label), as_json, lambda a: f"{a.id}@{label} is version {a.version}.")


async def unlabel(agent: str, label: str, as_json: Json = False) -> None:
    """Remove a label, as in: jurat agents unlabel bot prdo"""
    async with connected() as client:
        had_it = await client.unlabel(agent, label)
        print_one(had_it, as_json, lambda a: f"Removed {label} from version {a.version} of {a.id}.")
