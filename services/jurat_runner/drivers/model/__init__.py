"""Runs a model agent and the tools that it calls."""

from jurat_domain.agents.model import ModelAgent
from jurat_domain.record import Record, Said, ToolCall, Transcript
from jurat_llm.call import Call, FatalProviderError, Message, ModelError, Reply, RequestRefused, TooLong, WindowTooSmall
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.model.toolbox import Toolbox, toolbox


async def drive(agent: ModelAgent, attempt: Attempt) -> None:
    if attempt.budget and attempt.budget.cost and not await attempt.shared.models.has_price(agent.model):
        raise Ended("error", f"a cost budget needs the price of {agent.model}: set JURAT_PRICES", halts=True)
    system = "\n\n".join(filter(None, (attempt.shared.secrets.fill(agent.system or ""), attempt.context)))
    messages: list[Message] = [{"role": "system", "content": system}] if system else []
    last_input_tokens = 0
    attempt.is_observed = True
    async with toolbox(agent, attempt) as tools:
        async for text in attempt.turns():
            messages.append({"role": "user", "content": text})
            last_input_tokens = await _run_tool_loop(agent, attempt, tools, messages, last_input_tokens)


async def _run_tool_loop(
    agent: ModelAgent, attempt: Attempt, tools: Toolbox, messages: list[Message], last_input_tokens: int
) -> int:
    """Call the model until it answers. Return the input tokens of its last call."""
    parameters = agent.parameters | tools.parameters()
    for _ in range(agent.max_turns):
        reply = await _complete(Call(agent.model, messages, parameters, last_input_tokens), attempt)
        last_input_tokens = reply.usage.input_tokens
        said: Record = [Said(type="reasoning", text=reply.reasoning)] if reply.reasoning else []
        if reply.text or not reply.tool_requests:
            said.append(Said(type="message", text=reply.text))
        if reply.fault:  # Record the requested tool calls, though they will not be run.
            said += [ToolCall(call_id=r.id, name=r.name, arguments=r.arguments) for r in reply.tool_requests]
        attempt.add(Transcript(record=said, usage=reply.usage, fault=reply.fault))
        attempt.raise_fault()
        messages.append(reply.message)
        if not reply.tool_requests:
            return last_input_tokens
        attempt.check_budget()
        for position, request in enumerate(reply.tool_requests):
            messages.append(await tools.use(request, attempt, same_reply=position > 0))
            attempt.check_budget()
    raise Ended("failed", f"no answer within max_turns: all {agent.max_turns} model calls asked for tools")


async def _complete(call: Call, attempt: Attempt) -> Reply:
    try:
        return await attempt.shared.models.complete(call, attempt.patience, attempt.extend_deadline)
    except WindowTooSmall as error:
        raise Ended("error", str(error), final=True) from None
    except TooLong as error:
        raise Ended("failed", f"the input is too long for {call.model}: {error}") from None
    except ModelError as error:
        final, halts = isinstance(error, RequestRefused), isinstance(error, FatalProviderError)
        raise Ended("error", str(error), final=final, halts=halts) from None
