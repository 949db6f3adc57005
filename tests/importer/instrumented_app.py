"""Applications that know nothing of Jurat, instrumented as docs/instrumenting.md says. Each holds one conversation."""

import asyncio
import json
import os
from functools import partial

import openai
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from openinference.instrumentation.langchain import LangChainInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor as OpenInferenceInstrumentor
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent, InstrumentationSettings

MODEL = "gpt-4o-mini"
TOOLS = [{"type": "function", "function": {"name": "find_order", "parameters": {"type": "object"}}}]


def find_order(order: str) -> str:
    """Look up an order."""
    return f"{order} has shipped"


def complete(messages, streamed):
    completions = openai.OpenAI().chat.completions
    request = {"model": MODEL, "messages": messages, "tools": TOOLS}
    if not streamed:
        return completions.create(**request).choices[0].message.model_dump(exclude_none=True)
    chunks = completions.create(**request, stream=True, stream_options={"include_usage": True})
    deltas = [choice.delta for chunk in chunks for choice in chunk.choices]
    calls = [call.model_dump(exclude={"index"}) for delta in deltas for call in delta.tool_calls or []]
    return {"role": "assistant", "content": "".join(delta.content or "" for delta in deltas), "tool_calls": calls}


def openai_turn(history, text, streamed):
    messages = [*history, {"role": "user", "content": text}]
    while True:
        reply = complete(messages, streamed)
        messages.append(reply)
        if not reply.get("tool_calls"):
            return messages
        for call in reply["tool_calls"]:
            result = find_order(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


def langgraph_turn(history, text, streamed):
    graph = create_agent(ChatOpenAI(model=MODEL, streaming=streamed, stream_usage=True), [find_order])
    return graph.invoke({"messages": [*history, {"role": "user", "content": text}]})["messages"]


async def pydantic_ai_run(history, text, streamed):
    async with Agent(f"openai-chat:{MODEL}", tools=[find_order]) as agent:
        if not streamed:
            return (await agent.run(text, message_history=history)).all_messages()
        async with agent.run_stream(text, message_history=history) as result:
            await result.get_output()
            return result.all_messages()


def pydantic_ai_turn(history, text, streamed):
    return asyncio.run(pydantic_ai_run(history, text, streamed))


def converse(name, turn):
    """Make a trace with plain calls and one with streamed ones. The user's id says which is which."""
    for way in ("plain", "streamed"):
        with trace.get_tracer("shop").start_as_current_span("support chat", attributes={"user.id": f"{name} {way}"}):
            say = partial(turn, streamed=way == "streamed")
            say(say([], "Where are my orders?"), "Thanks")


def converse_with(instrumentor, name, turn):
    instrumentor.instrument()
    converse(name, turn)
    instrumentor.uninstrument()


os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"  # It is read once in a process.
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)

converse_with(OpenInferenceInstrumentor(), "openinference", openai_turn)
converse_with(LangChainInstrumentor(), "langgraph", langgraph_turn)
converse_with(OpenAIInstrumentor(), "no-content-opentelemetry", openai_turn)

os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only"
converse_with(OpenAIInstrumentor(), "opentelemetry", openai_turn)

os.environ["OPENINFERENCE_HIDE_OUTPUT_TEXT"] = "true"
converse_with(OpenInferenceInstrumentor(), "no-content-openinference", openai_turn)

Agent.instrument_all()
converse("pydantic-ai", pydantic_ai_turn)
Agent.instrument_all(InstrumentationSettings(include_content=False))
converse("no-content-pydantic-ai", pydantic_ai_turn)

provider.shutdown()
