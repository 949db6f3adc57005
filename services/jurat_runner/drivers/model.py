from jurat_domain.agents.model import ModelAgent
from jurat_domain.record import Said
from jurat_llm.call import Call, Halting, ModelError, TooLong
from jurat_runner.attempt import Attempt, Ended


async def drive(agent: ModelAgent, attempt: Attempt) -> None:
    models = attempt.bench.models
    if attempt.budget and attempt.budget.cost and not models.has_price(agent.model):
        raise Ended("error", f"a cost budget needs the price of {agent.model}: set JURAT_PRICES", halts=True)
    system = "\n\n".join(filter(None, (attempt.bench.secrets.fill(agent.system or ""), attempt.context)))
    messages = [{"role": "system", "content": system}] if system else []
    async for text in attempt.turns():
        messages.append({"role": "user", "content": text})
        try:
            reply = await models.complete(Call(agent.model, messages, agent.parameters), attempt.patience, attempt.lose)
        except TooLong as error:
            raise Ended("failed", f"the input is too long for {agent.model}: {error}") from None
        except ModelError as error:
            raise Ended("error", str(error), halts=isinstance(error, Halting)) from None
        attempt.usage += reply.usage
        if reply.reasoning:
            attempt.record.append(Said(type="reasoning", text=reply.reasoning))
        attempt.record.append(Said(type="message", text=reply.text))
        messages.append({"role": "assistant", "content": reply.text})
