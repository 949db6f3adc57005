from typing import Annotated, Literal

from typer import Argument, Option

from jurat_cli.options import Json, command, group

app = group("Make, list and revoke logins to the embedded stack's bus.")


@app.command()
@command
async def create(
    name: Annotated[str, Argument(help="The system's name, or the external agent's id.")],
    role: Annotated[Literal["publisher", "follower", "agent"], Option()],
    as_json: Json = False,
) -> None:
    """Make a login with the rights of one role alone, and print its URL."""
    from jurat_cli.output import print_one
    from jurat_stack.home import Home
    from jurat_stack.logins import add_login

    print_one(add_login(Home(), name, role), as_json, lambda login: login.url or "")


@app.command("list")
@command
async def list_(as_json: Json = False) -> None:
    """List the logins."""
    from jurat_cli.output import print_all
    from jurat_stack.home import Home
    from jurat_stack.logins import list_logins

    print_all(list_logins(Home()), as_json, lambda login: {"user": login.user, "may send to": " ".join(login.sends)})


@app.command()
@command
async def revoke(user: Annotated[str, Argument(help="As listed, such as publisher-ci.")]) -> None:
    """Revoke a login, and close its connections."""
    from jurat_stack.home import Home
    from jurat_stack.logins import remove_login

    remove_login(Home(), user)
