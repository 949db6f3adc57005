import subprocess
import sys

import pytest

from jurat_cli.invocation import load_command
from jurat_cli.main import MODULES, SUMMARIES


def test_help_imports_no_command():
    code = "import atexit, sys, jurat_cli.main as cli; atexit.register(lambda: print(*sys.modules)); cli.main()"
    printed = subprocess.check_output([sys.executable, "-c", code, "--help"], text=True).split()
    assert "jurat_cli.main" in printed
    assert not {"pydantic", "httpx", "jurat_cli.commands"}.intersection(printed)


@pytest.mark.parametrize("name", SUMMARIES)
def test_each_listed_command_loads(name):
    assert load_command(name, MODULES.get(name, name), SUMMARIES[name]).help
