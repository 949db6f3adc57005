"""An A2A agent that asks before it acts. It needs a2a-sdk[http-server]. Start it, then: jurat run jurat.yaml"""

import uvicorn
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, Part
from starlette.applications import Starlette


class Refunds(AgentExecutor):
    async def execute(self, context, event_queue):
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        await self.work(context.get_user_input(), TaskUpdater(event_queue, context.task_id, context.context_id))

    async def work(self, text, task):
        if not text.startswith("A-"):
            await task.requires_input(task.new_agent_message([Part(text="Which order?")]))
            return
        await task.add_artifact([Part(text="Refunded ")], artifact_id="receipt")
        await task.add_artifact([Part(text=text)], artifact_id="receipt", append=True)
        await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def card_at(url):
    return AgentCard(
        name="Refunds",
        description="Refunds orders.",
        version="1.0.0",
        capabilities=AgentCapabilities(streaming=True),
        supported_interfaces=[AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version="1.0")],
    )


def app_of(agent, card):
    handler = DefaultRequestHandler(agent, InMemoryTaskStore(), card)
    return Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")])


if __name__ == "__main__":
    uvicorn.run(app_of(Refunds(), card_at("http://127.0.0.1:8102/")), host="127.0.0.1", port=8102)
