"""Whether a tool call has the arguments that a check or a canned result asks for."""

from pydantic import JsonValue

from jurat_domain.folding import composed


def includes(actual: JsonValue, wanted: JsonValue) -> bool:
    """Compare JSON values, ignoring extra keys in `actual` and how accents are encoded."""
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(k in actual and includes(actual[k], v) for k, v in wanted.items())
    if isinstance(wanted, list):
        return isinstance(actual, list) and len(actual) == len(wanted) and all(map(includes, actual, wanted))
    if isinstance(wanted, str):
        return isinstance(actual, str) and composed(actual) == composed(wanted)
    return actual == wanted and isinstance(actual, bool) == isinstance(wanted, bool)
