"""Implements `jurat logins`."""

from typing import Annotated, Literal

from typer import Argument, Option

from jurat_cli import project_option
from jurat_cli.output import Json, print_one
from jurat_cli.tables import print_all
from jurat_stack.home import Home
from jurat_stack.logins import add_login, list_logins, remove_login


async def create(
    name: Annotated[str, Argument(help="The system's name, or the external agent's id.")],
    role: Annotated[Literal["publisher", "deployer", "follower", "agent"], Option()],
    as_json: Json = False,
) -> None:
    """Make a NATS login limited to one role, and print its URL. --project limits it to one project too."""
    print_one(add_login(Home(), name, role, project_option.given), as_json, lambda login: login.url or "")


async def list_(as_json: Json = False) -> None:
    """List the logins."""
    print_all(list_logins(Home()), as_json, lambda login: {"user": login.user, "may send to": " ".join(login.sends)})


async def revoke(user: Annotated[str, Argument(help="As listed, such as publisher-ci.")]) -> None:
    """Revoke a login, and close its connections."""
    remove_login(Home(), user)
