"""Implements `jurat webhooks`."""

from typing import Annotated

from typer import Argument, Option

from jurat_cli.output import Json, print_one
from jurat_cli.session import connected
from jurat_cli.tables import print_list
from jurat_domain.exchange.webhooks import WebhookType


async def create(
    url: Annotated[str, Argument(help="May hold ${secret:NAME}. Put it in single quotes.")],
    experiment: Annotated[str | None, Option(help="Only this experiment. Default: all.")] = None,
    type_: Annotated[WebhookType | None, Option("--type", help="Only this event type. Default: all.")] = None,
    as_json: Json = False,
) -> None:
    """Make a webhook. Its signing secret is shown only once."""
    async with connected() as client:
        new = await client.create_webhook(url, experiment=experiment, types=[type_] if type_ else [])
        print_one(new, as_json, lambda w: f"Webhook {w.id} signs with {w.secret}")


async def list_(as_json: Json = False) -> None:
    """List the webhooks."""
    async with connected() as client:
        await print_list(
            client.webhooks(),
            as_json,
            lambda w: {
                "id": w.id,
                "url": w.url,
                "experiment": w.experiment,
                "types": ", ".join(w.types),
                "last attempt": w.last_delivery and w.last_delivery.state,
            },
        )


async def delete(id: str, as_json: Json = False) -> None:
    """Delete a webhook, with the messages that still wait for it."""
    async with connected() as client:
        print_one(await client.delete_webhook(id), as_json, lambda w: f"Webhook {w.id} is deleted.")


async def deliveries(id: str, as_json: Json = False) -> None:
    """List a webhook's attempts, newest first."""
    async with connected() as client:
        await print_list(
            client.deliveries(id),
            as_json,
            lambda d: {
                "at": d.at,
                "type": d.type,
                "execution": d.execution,
                "attempt": d.attempt,
                "outcome": d.state,
                "cause": d.cause,
            },
        )
