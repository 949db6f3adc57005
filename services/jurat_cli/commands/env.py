"""Implements `jurat env`."""

import json
import shlex
import sys
from typing import Annotated

from typer import Option

from jurat_cli.output import Json, for_people
from jurat_domain.refusals import NotFound
from jurat_stack.home import Home


async def env(
    as_json: Json = False,
    shell: Annotated[bool, Option("--shell", help="Print exports, also when piped.")] = False,
) -> None:
    """Print how to reach the running stack: eval "$(jurat env --shell)" """
    home = Home()
    if (stack := home.running()) is None:
        raise NotFound(f"no stack is running for {home.path}: start one with `jurat up`")
    values = {
        "JURAT_URL": stack.url,
        "JURAT_API_KEY": home.credentials.admin_key,
        "JURAT_NATS_URL": stack.nats_url,
    }
    if shell or for_people(as_json):
        sys.stdout.writelines(f"export {name}={shlex.quote(value)}\n" for name, value in values.items())
    else:
        sys.stdout.write(json.dumps(values, indent=2) + "\n")
