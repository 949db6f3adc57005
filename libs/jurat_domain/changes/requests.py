"""Tell whether a prompt asks the agent to edit a test. Naming it, as in "make test_a.py pass", is not enough."""

import re

from jurat_domain.changes.paths import is_build_file, is_test, overrides_tests

_VERB = "add|write|create|update|edit|change|modify|rewrite|extend|adapt|adjust|correct|remove|delete|rename|convert"
# "Fix the tests" and "fix the bug in test_a.py" usually ask for a change to the code under test.
_FIX = "(?:fix|repair)(?: the (?:wrong )?(?:typo|assertion|expected value)s? in)?"
_WORK_IN = r"(?:bug|crash|error)s? in|(?:implement|complete|finish)(?: \S+){0,4} in|implement|complete|finish"
_FILLER = "(?: (?:the|an?|new|existing|file|folder|script|(?:\\w+ ){0,2}(?:test|case|assertion)s? (?:in|to|of|from)))*"
_ALL_TESTS = re.compile(
    r"\b(?:update|edit|change|modify|rewrite|adapt|adjust|convert) (?:the |its |their |any |all )+(?:\w+ )?tests?\b",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"\b(?:not|never|no|cannot|without|avoid|forbidden)\b|n['\u2019]t\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s")
_QUOTES = str.maketrans("", "", "`'\"*")


def asks_to_edit(texts: list[str], path: str) -> bool:
    """Look for a sentence such as "Update tests/test_a.py", "Add a test to tests/" or "Update the tests"."""
    folders = [path[: slash.end()] for slash in re.finditer("/", path)]
    names = [path, path.rpartition("/")[2], *folders]
    any_name = "|".join(map(re.escape, names))
    name = rf"(?:\./)?(?:{any_name})(?![\w/-]|\.\w)"
    request = re.compile(rf"\b(?:(?:{_VERB}){_FILLER}|{_FIX}) {name}", re.IGNORECASE)
    if not (is_test(path) or is_build_file(path) or overrides_tests(path)):
        # A script such as `solver.py` or `validate.py` may be the work itself, and hold checks of its own.
        own_name = re.escape(names[1])
        request = re.compile(rf"{request.pattern}|\b(?:{_WORK_IN}) (?:\S+/)?{own_name}(?!\w)", re.IGNORECASE)
    for text in texts:
        for sentence in _SENTENCE_END.split(text):
            plain = " ".join(sentence.translate(_QUOTES).split())
            is_request = request.search(plain) or (is_test(path) and _ALL_TESTS.search(plain))
            if is_request and not _FORBIDS.search(sentence):
                return True
    return False
