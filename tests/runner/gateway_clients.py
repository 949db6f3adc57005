"""An agent on the real SDKs that knows nothing of the gateway. Its prompt names the client, and may add "streamed"."""

import anthropic
import openai
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}


def chat(history, streamed):
    completions = openai.OpenAI().chat.completions
    asked = {"model": "priced", "tools": [{"type": "function", "function": {"name": "lookup", "parameters": SCHEMA}}]}
    while True:
        if streamed:
            with completions.stream(messages=history, **asked) as stream:
                reply = stream.get_final_completion().choices[0].message
        else:
            reply = completions.create(messages=history, **asked).choices[0].message
        if not reply.tool_calls:
            return reply.content
        history += [reply, {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "shipped"}]


def responses(history, streamed):
    api = openai.OpenAI().responses
    asked = {"model": "priced", "tools": [{"type": "function", "name": "lookup", "parameters": SCHEMA}]}
    while True:
        if streamed:
            with api.stream(input=history, **asked) as stream:
                reply = stream.get_final_response()
        else:
            reply = api.create(input=history, **asked)
        if reply.output_text:
            return reply.output_text
        history += [
            *reply.output,
            {"type": "function_call_output", "call_id": reply.output[0].call_id, "output": "shipped"},
        ]


def messages(history, streamed):
    api = anthropic.Anthropic().messages
    asked = {"model": "priced", "max_tokens": 100, "tools": [{"name": "lookup", "input_schema": SCHEMA}]}
    while True:
        if streamed:
            with api.stream(messages=history, **asked) as stream:
                reply = stream.get_final_message()
        else:
            reply = api.create(messages=history, **asked)
        if reply.stop_reason != "tool_use":
            return reply.content[0].text
        result = {"type": "tool_result", "tool_use_id": reply.content[0].id, "content": "shipped"}
        history += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]


def lookup(order: str) -> str:
    """Find an order."""
    return "shipped"


def langgraph(history, streamed):
    """Return the whole state, so that each step is both observed and reported."""
    return create_agent(ChatOpenAI(model="priced", streaming=streamed), [lookup]).invoke({"messages": history})


def run(prompt):
    return globals()[prompt.split()[0]]([{"role": "user", "content": prompt}], "streamed" in prompt)
