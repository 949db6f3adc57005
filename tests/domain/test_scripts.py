import pytest

from jurat_domain.env_files import is_env_file
from jurat_domain.scripts import commands_in, module_of, script_of


@pytest.mark.parametrize(
    ("line", "script", "module"),
    [
        ("python3 -u bot.py --out new.py", "bot.py", None),
        ("A=1 /usr/bin/node --require dotenv/config x.js", "x.js", None),
        ("uv run python ./bot.py", "./bot.py", None),
        ("sh -e run.sh", "run.sh", None),
        ("python3 ./bot", "./bot", None),
        ("python3 bot.py -m big", "bot.py", None),
        ("python3 -m bot new.py", None, "bot"),
        ("python3 -c 'print(1)' new.py", None, None),
        ("uv --directory app run bot.py", None, None),
        ("python3 bot new.py", None, None),
        ("aider new.py -m hello", None, None),
    ],
)
def test_the_script_or_module_of_a_command(line, script, module):
    (command,) = commands_in(line)
    assert (script_of(command), module_of(command)) == (script, module)


def test_a_line_is_split_into_its_commands():
    assert commands_in("cd a && ./b 'c; d' | e\nf") == [["cd", "a"], ["./b", "c; d"], ["e"], ["f"]]


def test_env_files_are_known_by_name_and_their_templates_are_not():
    assert all(map(is_env_file, [".env", ".env.local", ".env.production.local", "prod.env", ".envrc"]))
    assert not any(map(is_env_file, [".env.example", "sample.env", "env.py", ".environment"]))
