"""Choose which agents to compare, as pairs of (base index, new index)."""

from collections.abc import Callable, Sequence

from jurat_domain.plan import PinnedAgent
from jurat_domain.refusals import Refusal

_MATCH_KEYS: tuple[Callable[[PinnedAgent], str], ...] = (lambda a: a.selector, lambda a: a.id, lambda _: "")


def label(agent: PinnedAgent) -> str:
    return f"{agent.id}@{agent.version}"


def pair_agents(
    base: Sequence[PinnedAgent], new: Sequence[PinnedAgent], base_agent: str | None, new_agent: str | None
) -> list[tuple[int, int]]:
    """Pair agents by selector, then by id, then in order."""
    left, right = _chosen(base, base_agent, "base_agent"), _chosen(new, new_agent, "new_agent")
    pairs = []
    for key in _MATCH_KEYS:
        for b in list(left):
            matches = [n for n in right if key(base[b]) == key(new[n])]
            if matches:
                pairs.append((b, matches[0]))
                left.remove(b)
                right.remove(matches[0])
    return sorted(pairs)


def pair_within(agents: Sequence[PinnedAgent], base_agent: str | None, new_agent: str | None) -> list[tuple[int, int]]:
    """Pair one base agent with each other agent. The default base is the first agent besides `new_agent`."""
    right = _chosen(agents, new_agent, "new_agent")
    for b in _chosen(agents, base_agent, "base_agent"):
        if pairs := [(b, n) for n in right if n != b]:
            return pairs
    raise Refusal("name a second execution, or two different agents of this one")


def _chosen(agents: Sequence[PinnedAgent], name: str | None, field: str) -> list[int]:
    if name is None:
        return list(range(len(agents)))
    found = [n for n, a in enumerate(agents) if name == a.selector]
    found = found or [n for n, a in enumerate(agents) if name in (a.id, label(a))]
    if len(found) != 1:
        raise Refusal.at([field], f"'{name}' should name exactly one of {', '.join(map(label, agents))}")
    return found
