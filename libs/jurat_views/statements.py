"""The statements of the .sql files, by the name that stands above each."""

import hashlib
import re
from importlib.resources import files

_FOLDER = files(__package__) / "sql"

SCHEMA = (_FOLDER / "schema.sql").read_text()
LAYOUT = hashlib.sha256(SCHEMA.encode()).hexdigest()
SQL: dict[str, str] = {
    name: statement.strip()
    for file in _FOLDER.iterdir()
    for name, statement in re.findall(r"^-- name: (\w+)\n(.*?)(?=^-- name: |\Z)", file.read_text(), re.M | re.S)
}
