"""Secrets: named in definitions, filled in for the agent, masked in whatever is stored."""

import json
import re
from collections.abc import Mapping
from urllib.parse import quote, quote_plus

from jurat_domain.record import Record, Step

PREFIX = "JURAT_SECRET_"
MASK = "[masked]"
_REFERENCE = re.compile(r"\$\{secret:(\w+)\}")
_CREDENTIAL = re.compile(r"(_KEY|_TOKEN|_SECRET|_PASSWORD)$")
_URL_PASSWORD = re.compile(r"://[^/@:]*:([^/@]+)@")


class MissingSecret(Exception):
    pass


def _spell(value: str) -> tuple[str, ...]:
    in_json = (json.dumps(value, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
    return value, *in_json, quote(value, safe=""), quote_plus(value)


class Secrets:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._named = {k.removeprefix(PREFIX): v for k, v in environment.items() if k.startswith(PREFIX)}
        ambient = [value for name, value in environment.items() if _CREDENTIAL.search(name)]
        ambient += _URL_PASSWORD.findall(" ".join(environment.values()))
        # Masking a placeholder such as "x" would shred every record.
        values = [v.strip() for v in self._named.values() if len(v.strip()) >= 4]
        values += [value for value in ambient if len(value) >= 12]
        spellings = {form for v in values for form in _spell(v)}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def fill(self, template: str) -> str:
        try:
            return _REFERENCE.sub(lambda reference: self._named[reference[1]], template)
        except KeyError as missing:
            raise MissingSecret(f"{PREFIX}{missing.args[0]} is not set where the runner runs") from None

    def fill_env(self, templates: Mapping[str, str]) -> dict[str, str]:
        return {name: self.fill(template) for name, template in templates.items()}

    def fill_headers(self, templates: Mapping[str, str]) -> dict[str, str]:
        """A secret that was read from a file often ends in a line break, which no header can hold."""
        return {name: self.fill(template).strip() for name, template in templates.items()}

    def mask(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return text

    def mask_record(self, record: Record) -> Record:
        return [self._mask_step(step) for step in record] if self._spellings else record

    def _mask_step(self, step: Step) -> Step:
        fields = ((name, value) for name, value in vars(step).items() if value and name != "type")
        changed = {name: masked for name, value in fields if (masked := self._mask_value(value)) != value}
        return step.model_copy(update=changed) if changed else step

    def _mask_value(self, value: object) -> object:
        match value:
            case str():
                return self.mask(value)
            case list():
                return [self._mask_value(item) for item in value]
            case dict():
                return {self.mask(key): self._mask_value(item) for key, item in value.items()}
            # A secret of digits may reach a tool as a number.
            case int() | float() if not isinstance(value, bool) and MASK in (masked := self.mask(str(value))):
                return masked
        return value
