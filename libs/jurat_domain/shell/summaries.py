"""Read the summaries that test runners print, such as `2 failed, 8 passed in 0.5s`."""

import re
from collections import Counter
from typing import NamedTuple

from jurat_domain.folding import fold_lookalikes

_KINDS = {
    "passed": "passed passing pass xfailed xpassed flaky",
    "failed": "failed failing fail failure failures",
    "errors": "error errors",
    "skipped": "skipped skip skips pending ignored deselected todo",
    "total": "total test tests example examples spec specs run runs completed",
    "other": "warning warnings assertion assertions measured filtered rerun",
}
_KIND_OF = {word: kind for kind, words in _KINDS.items() for word in words.split()}
_COUNTED = "|".join(_KIND_OF)
_NUMBER_FIRST = re.compile(rf"(?<![\w.])(\d{{1,9}}) (?:(?:sub)?tests? )?({_COUNTED})\b")
_WORD_FIRST = re.compile(rf"\b({_COUNTED})[:= ] *(\d{{1,9}})\b(?! (?:{_COUNTED})\b(?![:=]))")
# Besides its counts, a summary has only such words. This keeps out a sentence such as "2 failed logins".
_FILLER = re.compile(
    r"tests?|suites?|files?|results?|summary|ok|passed|failed|in|of|out|finished|time|elapsed|duration"
    r"|s|ms|m|secs?|seconds|info|warning|error"
)
_WORD = re.compile(r"[a-z]+")
_COUNTS_FILES = re.compile(r"\b(?:suites?|files?)\b")
_DURATION = re.compile(r" in \d")
_NO_TESTS = re.compile(
    r"""\W*(?:no\ tests?(?:\ files?|\ suites?)?\ (?:were\ )?(?:found|ran|run|executed|to\ run|matched|is\ available)
    | no\ (?:examples|specs)\ found | (?:ran|running|collected)\ 0\ (?:tests|items)\b)
    | (?:\?|ok)\s.*\[no\ (?:test\ files|tests\ to\ run)\]""",
    re.VERBOSE,
)
_FAILURE = re.compile(r"\s*--- FAIL: |FAIL(?:\Z|\t| +\S+\.\w+(?: \(|\Z))|FAILED (?:\(|\S+::)")
_PACKAGE_PASSED = re.compile(r"ok\s")
_TESTS_RUN = re.compile(r"(?:ran|running) (\d{1,9}) tests?\b")
_UNITTEST_SKIPS = re.compile(r"ok \(skipped=(\d{1,9})\)")
_MAX_LINE = 300


class Summary(NamedTuple):
    line: str
    ran_tests: bool
    failed: bool = False


def summaries_in(output: str) -> list[Summary]:
    text = fold_lookalikes(output) if "\x1b" in output else output
    # Cargo's "running 3 tests" includes those that it ignores, so go by its results where there are any.
    has_results = "test result:" in text
    summaries: list[Summary] = []
    last_total = 0
    for line in (line.rstrip() for line in text.splitlines() if len(line) <= _MAX_LINE):
        plain = line.lower()
        if _FAILURE.match(line):
            summaries.append(Summary(line, ran_tests=True, failed=True))
        elif _NO_TESTS.match(plain):
            summaries.append(Summary(line, ran_tests=False))
        elif skips := _UNITTEST_SKIPS.match(plain):
            if summaries and int(skips[1]) == last_total:
                summaries[-1] = Summary(line, ran_tests=False)
        elif total := _TESTS_RUN.match(plain):
            last_total = int(total[1])
            if not has_results:
                summaries.append(Summary(line, ran_tests=True))
        elif summary := _from_counts(line):
            summaries.append(summary)
        elif _PACKAGE_PASSED.match(line):
            summaries.append(Summary(line, ran_tests=True))
    return summaries


def _from_counts(line: str) -> Summary | None:
    plain = line.lower().partition(" -- ")[0].partition(", duration:")[0]
    counts = _counts_in(plain)
    is_about_tests = counts.keys() & {"passed", "failed", "skipped"} or (counts["errors"] and _DURATION.search(plain))
    if not is_about_tests:
        return None
    if counts["failed"] or counts["errors"]:
        return Summary(line, ran_tests=True, failed=True)
    if _COUNTS_FILES.search(plain):
        return None
    if "passed" in counts:
        return Summary(line, ran_tests=counts["passed"] > 0)
    if counts["skipped"] or "total" in counts:
        return Summary(line, ran_tests=counts["total"] > counts["skipped"])
    return None


def _counts_in(line: str) -> Counter[str]:
    """Count by kind, from `2 failed` or `Failures: 2`. Empty if the line says more than a summary does."""
    counts: Counter[str] = Counter()
    rest = _WORD_FIRST.sub(" ", line)
    pairs = [*_WORD_FIRST.findall(line), *((word, number) for number, word in _NUMBER_FIRST.findall(rest))]
    if pairs and all(map(_FILLER.fullmatch, _WORD.findall(_NUMBER_FIRST.sub(" ", rest)))):
        for word, number in pairs:
            counts[_KIND_OF[word]] += int(number)
    return counts
