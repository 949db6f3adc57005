"""Writes an experiment as a project file that reads back the same."""

import re
from typing import Any

import yaml

from jurat_domain.experiment import Experiment

_UNPINNED = {"workspace": {"pinned": True}}
_OTHER_LINE_ENDS = re.compile("[\r\x85\u2028\u2029]")
_LIKE_A_NUMBER = re.compile(r"-?[0-9.]+[eE][-+]?[0-9]+")


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # PyYAML quotes what it would itself read as other than text, and 1e3 is not among that.
        style = "|" if "\n" in text else None
        if _OTHER_LINE_ENDS.search(text) or _LIKE_A_NUMBER.fullmatch(text):
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def project_text(experiment: Experiment) -> str:
    """Write an experiment as YAML without its pins, and with its id and revision first."""
    pins: dict[str, Any] = {**_UNPINNED, "scenarios": {"__all__": _UNPINNED}}
    fields = experiment.model_dump(mode="json", exclude_defaults=True, exclude=pins)
    head = {name: fields[name] for name in ("id", "revision") if name in fields}
    return yaml.dump({"experiments": [head | fields]}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=116)
