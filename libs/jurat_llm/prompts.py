"""A prompt in three parts, of which the first two can be cached by the provider."""

from dataclasses import dataclass

from jurat_llm.call import Message
from jurat_llm.tokens import estimate_tokens


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str
    prefix: str
    """The text before the question. Set `cache_prefix` if other calls share it, so that it is cached."""
    question: str
    cache_prefix: bool = False
    shorter: str = ""
    """How to shorten the reply. The model is told once two replies have been cut off."""

    def estimate_tokens(self) -> int:
        return sum(map(estimate_tokens, (self.system, self.prefix, self.question)))

    def messages(self, model: str) -> list[Message]:
        content: str | list[Message] = f"{self.prefix}\n\n{self.question}" if self.prefix else self.question
        # Claude caches only marked text, and charges extra to store it.
        if self.cache_prefix and ("claude" in model.lower() or model.startswith("anthropic/")):
            marked = {"type": "text", "text": self.prefix, "cache_control": {"type": "ephemeral"}}
            content = [marked, {"type": "text", "text": self.question}]
        return [{"role": "system", "content": self.system}, {"role": "user", "content": content}]
