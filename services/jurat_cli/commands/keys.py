"""Implements `jurat keys`."""

from typing import Annotated

from typer import Argument, Option

from jurat_cli import project_option
from jurat_cli.output import Json, print_one, tell
from jurat_cli.session import connected
from jurat_cli.tables import print_list
from jurat_domain.keys import Role

_ROLES = (
    "A tracer only sends traces. A viewer reads. A deployer also reports deployments. "
    "An editor reads, saves experiments and launches. An admin may do all."
)


async def create(name: str, role: Annotated[Role, Option(help=_ROLES)] = "viewer", as_json: Json = False) -> None:
    """Make a key. It is shown only once. It reaches all projects, unless --project limits it to one."""
    async with connected() as client:
        new = await client.create_key(name, role, project=project_option.given)
    if client.project and not new.project:
        tell(f"This key reaches all projects. To limit one to this project, add --project {client.project}.")
    print_one(new, as_json, lambda new: new.key)


async def list_(as_json: Json = False) -> None:
    """List the keys."""
    async with connected() as client:
        await print_list(
            client.keys(),
            as_json,
            lambda k: {
                "id": k.id,
                "name": k.name,
                "role": k.role,
                "project": k.project or "all",
                "created": k.created_at,
                "revoked": k.revoked_at,
            },
        )


async def revoke(id: str, as_json: Json = False) -> None:
    """Revoke a key, at once and for good."""
    async with connected() as client:
        print_one(await client.revoke_key(id), as_json, lambda key: f"The key '{key.name}' is revoked.")


async def role(id: str, role: Annotated[Role, Argument(help=_ROLES)], as_json: Json = False) -> None:
    """Give a key another role, at once."""
    async with connected() as client:
        print_one(await client.set_key_role(id, role), as_json, lambda k: f"The key '{k.name}' has the {k.role} role.")
