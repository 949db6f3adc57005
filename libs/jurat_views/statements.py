"""The statements of the .sql files, by the name that stands above each."""

import hashlib
import re
from importlib.resources import files

_FOLDER = files(__package__) / "sql"

SCHEMA = "\n".join(file.read_text() for file in sorted((_FOLDER / "schema").iterdir(), key=lambda file: file.name))
LAYOUT = hashlib.sha256(SCHEMA.encode()).hexdigest()
SQL: dict[str, str] = {
    name: statement.strip()
    for file in _FOLDER.iterdir()
    if file.is_file()
    for name, statement in re.findall(r"^-- name: (\w+)\n(.*?)(?=^-- name: |\Z)", file.read_text(), re.M | re.S)
}
