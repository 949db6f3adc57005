"""Works out what promptfoo hands an assertion as `output`: the answer's text, or a value parsed from it.

That depends on the provider, and on the transforms of the test and the assertion.
"""

import re
from typing import Literal, NamedTuple

from jurat_formats.cases.values import Fields, NoEquivalent, listed, text_of

Shape = Literal["text", "json", "calls", "unknown"]

_TRIM = re.compile(r"output\.trim\(\);?")
_PARSE = re.compile(r"JSON\.parse\(output\)((?:\.(?!length\b)\w+|\[\d+\])*);?")
_CUSTOM_PROVIDER = re.compile(
    r"file://|python:|golang:|exec:|https?\b|wss?:|websocket|webhook:|package:|.*\.[cm]?[jt]s$"
)
_PARSES_OUTPUT = re.compile(r"(?:JSON\.parse|json\.loads)\(\s*output\b")
_TEXT_MEMBERS = (
    "length|at|charAt|charCodeAt|concat|endsWith|includes|indexOf|lastIndexOf|localeCompare|match|matchAll|normalize"
    "|replace|replaceAll|search|slice|split|startsWith|substr|substring|toLowerCase|toString|toUpperCase|trim|trimEnd"
    f"|trimStart|{'|'.join(name for name in dir(str) if not name.startswith('_') and name != 'title')}"
)
_READS_FIELDS = re.compile(
    rf"""(?<![\w.'"])output(?:\??\.(?!(?:{_TEXT_MEMBERS})\b)\w|\[['"]|\[\d+\](?:\[|\??\.(?!(?:{_TEXT_MEMBERS})\b)))"""
    r"|\}\s*=\s*output\b(?![.\[])"
)
_SUITS_BOTH = re.compile(
    r"""\bin output\b(?![.\[])|\b(?:isinstance|isArray|stringify|dumps|keys)\(output|['"]object['"]"""
)


class Transform(NamedTuple):
    """One of the transforms that Jurat can apply without running them."""

    trims: bool = False
    path: str | None = None
    """If it parses the answer as JSON, the path that it then follows."""


def transform_of(*steps: object) -> Transform:
    """Combine a test's transform with an assertion's."""
    transform = Transform()
    for step in filter(None, (text_of(step).strip() for step in steps)):
        if transform.path is None and _TRIM.fullmatch(step):
            transform = Transform(trims=True)
        elif transform.path is None and (parsed := _PARSE.fullmatch(step)):
            transform = Transform(transform.trims, f"${parsed[1]}")
        else:
            raise NoEquivalent("with 'transform'")
    return transform


def shapes_of(providers: object, prompts: object) -> set[Shape]:
    """Find what each provider puts out for each prompt, whose `config` is added to the provider's."""
    configs = {text_of(prompt.get("config")) if isinstance(prompt, dict) else "" for prompt in listed(prompts)}
    return {_shape_of(provider, config) for provider in listed(providers) or [""] for config in configs or {""}}


def _shape_of(provider: Fields | str, prompt_config: str) -> Shape:
    name = provider.get("id") or next(iter(provider), "") if isinstance(provider, dict) else provider
    settings = text_of(provider) + prompt_config
    if _CUSTOM_PROVIDER.match(text_of(name)) or re.search(r'_format": "file://', settings):
        return "unknown"
    if '"json_schema"' in settings:
        return "json"
    return "calls" if re.search(r'"(?:tools|functions)":', settings) else "text"


def is_parsed(code: str, shapes: set[Shape]) -> bool:
    """Decide whether code is given the answer parsed as JSON. Raise NoEquivalent if that is in doubt."""
    if _PARSES_OUTPUT.search(code):
        return False
    if shapes == {"json"}:
        return True
    if _READS_FIELDS.search(code):
        if shapes <= {"json", "unknown"}:
            return True
        raise NoEquivalent("with code that reads fields of a provider's own output, such as its tool calls")
    is_plainly_text = re.search(r"\boutput\b", code) and not _SUITS_BOTH.search(code)
    if "json" in shapes or (shapes != {"text"} and not is_plainly_text):
        raise NoEquivalent("with code whose output may be a text or an object")
    return False
