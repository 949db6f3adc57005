"""The checks that the final message contains any, or all, of several texts."""

from jurat_domain.checks.base import Finding
from jurat_domain.checks.lists import Texts
from jurat_domain.checks.message import Contains, TextCheck
from jurat_domain.judging.evidence import MAX_QUOTES, cite_start
from jurat_domain.record import Record
from jurat_domain.text import first_few_quoted


class ContainsAny(TextCheck):
    """The final message contains at least one of the texts."""

    may_be_slow = True

    contains_any: Texts
    ignore_case: bool = False

    def alternatives(self) -> list[Contains]:
        return _check_for_each(self.contains_any, self.ignore_case)

    def examine_answer(self, record: Record, step: int, answer: str) -> Finding:
        for check in self.alternatives():
            finding = check.examine_answer(record, step, answer)
            if finding.passed:
                return finding
        wanted = first_few_quoted(self.contains_any)
        return Finding(False, f"The answer contains none of {wanted}.", (cite_start(record, step),))


class ContainsAll(TextCheck):
    """The final message contains each of the texts, in any order."""

    may_be_slow = True

    contains_all: Texts
    ignore_case: bool = False

    def examine_answer(self, record: Record, step: int, answer: str) -> Finding:
        checks = _check_for_each(self.contains_all, self.ignore_case)
        findings = {check.contains: check.examine_answer(record, step, answer) for check in checks}
        if missing := [text for text, finding in findings.items() if not finding.passed]:
            return Finding(False, f"The answer lacks {first_few_quoted(missing)}.", (cite_start(record, step),))
        evidence = tuple(passage for finding in findings.values() for passage in finding.evidence)
        return Finding(True, f"The final message contains {first_few_quoted(list(findings))}.", evidence[:MAX_QUOTES])


def _check_for_each(texts: list[str], ignore_case: bool) -> list[Contains]:
    return [Contains(contains=text, ignore_case=ignore_case) for text in texts]
