"""Commands that prepare, check, save and bring back the servers' data."""

from jurat_cli.options import command


def backup() -> None:
    raise NotImplementedError


def restore() -> None:
    raise NotImplementedError


def doctor() -> None:
    raise NotImplementedError


@command
async def provision() -> None:
    """Make the streams, queues and tables on JURAT_NATS_URL and JURAT_POSTGRES_URL, and save JURAT_FIRST_KEY."""
    from jurat_cli import provisioning
    from jurat_cli.output import tell

    await provisioning.provision()
    tell("The streams, queues and tables are ready.")
