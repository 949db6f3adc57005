"""Turns a promptfoo test into a case for each prompt and each combination of its variables."""

from typing import Any

from jurat_domain.limits import MAX_EVALUATIONS
from jurat_domain.refusals import Refusal
from jurat_formats.cases import cells
from jurat_formats.cases.drafts import Draft, Drafts
from jurat_formats.cases.messages import chat_in, read_input
from jurat_formats.cases.promptfoo import assertions, bare, outputs, prompts, scripts
from jurat_formats.cases.promptfoo.files import is_file
from jurat_formats.cases.promptfoo.parts import Parts
from jurat_formats.cases.promptfoo.variables import Variables, combinations, named_in
from jurat_formats.cases.values import Fields, NoEquivalent, is_true, labelled, listed, number, require_known, text_of

# A test with a key that is not listed below is left out, since the key may change what is asked or what passes.
_TEST_KEYS = ("description", "vars", "assert", "options", "threshold")
_IGNORED_TEST_KEYS = ("metadata", "provider", "providers")
_OPTIONS = (
    *("prefix", "suffix", "disableVarExpansion", "disableDefaultAsserts", "disableConversationVar"),
    *("provider", "runSerially", "storeOutputAs", "transform"),
    *("providers", "includeMetrics"),  # promptfoo's examples have these, and promptfoo ignores them.
)
_GRADING_OPTIONS = ("rubricPrompt", "factuality")
_ASSERTION_KEYS = ("type", "value", "threshold", "weight", "metric", "provider", "description", "assert")
_ALWAYS_SKIPPABLE = (*scripts.LANGUAGES, "cost")
"""These have an equivalent, but not every user may add code, and not every agent reports a cost."""


class Tests:
    def __init__(self, parts: Parts, drafts: Drafts) -> None:
        self._parts, self._drafts = parts, drafts
        self._templates = prompts.read(parts.document.get("prompts"), parts.files)
        self._read_by_providers = named_in(text_of(parts.document.get("providers"))) - {"prompt"}
        if not self._templates:
            drafts.accepted_roles = ("prompt", "unused")

    def read(self, item: object, place: str) -> None:
        try:
            test = self._with_defaults(self._parts.mapping(item, place), place)
            expands = not is_true(test["options"].get("disableVarExpansion"))
            for values in combinations(test["vars"], expands, self._parts.files):
                for position, template in enumerate(self._templates or [None], 1):
                    self._read_case(test, values, template, position, self._drafts.new(place))
        except NoEquivalent as reason:
            self._drafts.new(place).leave_out(str(reason))

    def _with_defaults(self, own: Fields, place: str) -> Fields:
        default = self._parts.mapping(self._parts.document.get("defaultTest"), "defaultTest")
        test: Fields = default | own | {"description": own.get("description")}
        for key in ("vars", "options"):
            test[key] = {}
            for item in listed(default.get(key)) + listed(own.get(key)):
                test[key] |= self._parts.mapping(item, f"{place}: {key}")
        shared = [] if is_true(test["options"].get("disableDefaultAsserts")) else listed(default.get("assert"))
        test["threshold"] = assertions.percent(test.get("threshold"))
        test["assert"] = self._flat_assertions(shared + listed(own.get("assert")), place)

        self._drafts.note_unused("A test's", test, _TEST_KEYS, place)
        require_known(test, (*_TEST_KEYS, *_IGNORED_TEST_KEYS), "the test's '{}' has no equivalent")
        require_known(test["options"], (*_OPTIONS, *_GRADING_OPTIONS), "the option '{}' has no equivalent")
        if "simulated-user" in text_of(test.get("provider")):
            raise NoEquivalent("the provider 'promptfoo:simulated-user' has no equivalent")
        return test

    def _flat_assertions(self, items: list[Any], place: str) -> list[Fields]:
        flat: list[Fields] = []
        pending = items[::-1]
        for _ in range(2 * MAX_EVALUATIONS):
            if not pending:
                return flat
            item = self._parts.resolved(pending.pop())
            if isinstance(item, list):
                pending += reversed(item)
            elif assertion := self._parts.mapping(item, place):
                if _is_set_without_threshold(assertion):
                    members = [self._parts.mapping(member, place) for member in listed(assertion.get("assert"))]
                    pending += [member | {"in_set": True} for member in reversed(members)]
                else:
                    flat.append(assertion)
        raise Refusal(f"{place} has more than the limit of {MAX_EVALUATIONS} assertions")

    def _read_case(self, test: Fields, values: Fields, template: Any, position: int, draft: Draft) -> None:
        draft.name = text_of(test["description"])
        if draft.name and position > 1:
            draft.name += f" (prompt {position})"
        if test["threshold"]:
            draft.extra["passing_score"] = test["threshold"]
        variables = Variables(values, self._parts.files, self._drafts)
        for assertion in test["assert"]:
            kind = text_of(assertion.get("type"))
            try:
                self._add_assertion(kind, assertion, test, variables, draft)
            except NoEquivalent as reason:
                self._drafts.lose_assertion(draft, kind, str(reason))
        asserted = set(variables.used)
        try:
            in_prompt = self._prompt(template, test, variables, draft)
        except NoEquivalent as reason:
            draft.leave_out(str(reason))
            in_prompt = set()
        for name in values:
            self._drafts.report(name, "prompt" if name in in_prompt else "unused")
            if name in asserted:
                self._drafts.report(name, "assertions")

    def _prompt(self, template: Any, test: Fields, variables: Variables, draft: Draft) -> set[str]:
        """Fill in the prompt, and give the names of the variables in it."""
        if isinstance(template, NoEquivalent):
            raise NoEquivalent(*template.args)
        prompt: Any
        if template is None:
            parts = bare.prompt_parts(variables, test["assert"], self._drafts)
            chat = chat_in(cells.parsed(*parts.values())) if len(parts) == 1 else []
            prompt, used = chat or labelled(parts), set(parts)
        else:
            variables.used = set()
            prompt, used = variables.fill(template), variables.used
            if isinstance(prompt, str):
                prompt = prompts.as_chat(prompt)
            elif not chat_in(prompt):
                prompt = text_of(prompt)
            if isinstance(prompt, str) and prompts.starts_like_chat(prompt):
                raise NoEquivalent("the prompt's chat messages cannot be read")
        if bypassing := sorted((self._read_by_providers & variables.values.keys()) - used):
            raise NoEquivalent(f"the provider is given the variable '{bypassing[0]}', which is not in the prompt")
        prefix, suffix = (text_of(test["options"].get(key)) for key in ("prefix", "suffix"))
        if prefix or suffix:
            if not isinstance(prompt, str):
                raise NoEquivalent("a prefix or suffix around chat messages has no equivalent")
            prompt = variables.fill(prefix) + prompt + variables.fill(suffix)
        if not isinstance(prompt, str) and scripts.reads_prompt(draft):
            raise NoEquivalent("an assertion's code reads a prompt of chat messages")
        read_input(prompt, draft, self._drafts)
        return used

    def _add_assertion(self, kind: str, assertion: Fields, test: Fields, variables: Variables, draft: Draft) -> None:
        weight = text_of(assertion.get("weight"))
        if weight and not number(weight) and kind != "assert-set":
            self._drafts.note(f"Assertion '{kind}' with weight 0, which cannot fail", draft.place)
            return
        is_code = kind in scripts.LANGUAGES
        if kind in _ALWAYS_SKIPPABLE and kind in self._drafts.options.skip_assertion:
            raise NoEquivalent
        if not is_code and not assertions.is_known(kind):
            raise NoEquivalent("with a threshold" if kind == "assert-set" else "")
        more_keys = ("in_set", "transform", "config") if is_code else ("in_set", "transform")
        require_known(assertion, (*_ASSERTION_KEYS, *more_keys), "with '{}'")
        is_judged = not is_code and not assertions.is_exact(kind)
        if is_judged and (grading := [key for key in _GRADING_OPTIONS if test["options"].get(key)]):
            raise NoEquivalent(f"with '{grading[0]}'")

        before = len(draft.evaluations)
        transform = outputs.transform_of(test["options"].get("transform"), assertion.get("transform"))
        if is_code:
            document = self._parts.document
            shapes = outputs.shapes_of(test.get("provider") or document.get("providers"), document.get("prompts"))
            scripts.add(assertion, transform, shapes, variables, self._parts.files, draft)
        else:
            value = self._value(assertion.get("value"), variables)
            assertions.add_transformed(kind, value, assertion.get("threshold"), transform, draft)
        added = draft.evaluations[before:]
        # Jurat's score equals promptfoo's only if each assertion becomes one pass/fail evaluation.
        # With a threshold of 100 the number of evaluations does not matter, since all must pass.
        passing_score = draft.extra.get("passing_score")
        is_single_evaluation = len(added) == 1 and "in_set" not in assertion
        if passing_score and not (assertions.is_exact(kind) and (is_single_evaluation or passing_score == 100)):
            draft.leave_out(f"the test's threshold would weigh '{kind}' differently here")
        if kind == "similar":
            self._drafts.note("Similarity by embeddings, asked of the judge instead", draft.place)
        given = {"weight": weight, "name": text_of(assertion.get("metric"))}
        for evaluation in added:
            evaluation.update((key, text) for key, text in given.items() if text)

    def _value(self, value: Any, variables: Variables) -> Any:
        if isinstance(value, list):
            return [self._value(item, variables) for item in value]
        return self._parts.files.value(value) if is_file(value) else variables.fill(value)


def _is_set_without_threshold(assertion: Fields) -> bool:
    return assertion.get("type") == "assert-set" and assertion.keys() <= {"type", "assert", "weight", "metric"}
