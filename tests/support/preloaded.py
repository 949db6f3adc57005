"""Loads every command, and builds the models that they would build on first use."""

import gc
from importlib import import_module

from jurat_cli.main import MODULES, SUMMARIES
from jurat_domain.base import Model


def _build(model):
    model.model_rebuild(raise_errors=False)
    for each in model.__subclasses__():
        _build(each)


for name in SUMMARIES:
    import_module(f"jurat_cli.commands.{MODULES.get(name, name)}")
_build(Model)
gc.freeze()
