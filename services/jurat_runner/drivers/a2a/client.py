"""Holds a conversation through the A2A SDK."""

import asyncio
from contextlib import suppress

import httpx
from a2a import types
from a2a.client import Client, ClientConfig, ClientFactory
from a2a.client.card_resolver import parse_agent_card
from a2a.types import TaskState
from a2a.utils.errors import A2AError
from google.protobuf.json_format import ParseError

from jurat_domain.agents.a2a import A2aAgent
from jurat_domain.text import parse_json
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.a2a.transport import Transport
from jurat_runner.drivers.a2a.turn import Turn
from jurat_runner.endpoints import headers_of, idempotency_key

_POLL_SECONDS = 0.25


async def converse(agent: A2aAgent, attempt: Attempt) -> None:
    headers = {"Accept-Encoding": "identity", **headers_of(agent.headers, attempt)}
    try:
        async with httpx.AsyncClient(transport=Transport(agent, attempt), headers=headers) as http:
            client = await _connect(agent, attempt, http)
            turn = None
            async for text in attempt.turns(with_context=True):
                turn = Turn(turn)
                await _run_turn(turn, client, text, attempt)
    except httpx.InvalidURL:
        raise Ended("error", f"no request can be made of {agent.url}, or of its card's address", halts=True) from None
    except (A2AError, httpx.RequestError, ParseError, ValueError) as error:
        raise Ended("failed", f"{type(error).__name__}: {error}") from None


async def _connect(agent: A2aAgent, attempt: Attempt, http: httpx.AsyncClient) -> Client:
    """Fetch the card anew for each run, as the agent may have been redeployed."""
    response = await http.get(attempt.shared.secrets.fill(agent.card_url))
    config = ClientConfig(httpx_client=http, supported_protocol_bindings=["JSONRPC", "HTTP+JSON"])
    try:
        card = parse_agent_card(parse_json(response.content))
        client = ClientFactory(config).create(card)
    except (ParseError, ValueError) as error:
        raise Ended("error", f"the card at {agent.card_url} cannot be used: {error}", halts=True) from None
    if card.version != agent.card_version:
        moved = f"its card states version '{card.version}', but '{agent.card_version}' is pinned: apply it again"
        raise Ended("error", moved, final=True)
    return client


async def _run_turn(turn: Turn, client: Client, text: str, attempt: Attempt) -> None:
    message = types.Message(
        message_id=idempotency_key(attempt),
        role=types.Role.ROLE_USER,
        parts=[types.Part(text=text)],
        context_id=turn.context_id,
        task_id=turn.task_id,
    )
    try:
        async for event in client.send_message(types.SendMessageRequest(message=message)):
            turn.add(event)
        while turn.under_way:
            await asyncio.sleep(_POLL_SECONDS)
            turn.add(types.StreamResponse(task=await client.get_task(types.GetTaskRequest(id=turn.task_id))))
    finally:
        attempt.add(turn.transcript())
        if turn.under_way:
            # Try to cancel the remote task, without hiding the error that ended the run.
            with suppress(Exception):
                await asyncio.wait_for(client.cancel_task(types.CancelTaskRequest(id=turn.task_id)), 1)
    if turn.state == TaskState.TASK_STATE_AUTH_REQUIRED:
        raise Ended("error", f"it asks for authorisation: check its headers. {turn.note}", halts=True)
    if turn.state in (TaskState.TASK_STATE_FAILED, TaskState.TASK_STATE_CANCELED):
        raise Ended("failed", f"the task ended as {TaskState.Name(turn.state)}. {turn.note}".strip())
    if turn.state == TaskState.TASK_STATE_UNSPECIFIED:
        raise Ended("failed", "the reply holds neither a message nor a task")
