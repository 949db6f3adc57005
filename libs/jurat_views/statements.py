"""Loads the SQL, and names this release's schema."""

import hashlib
from pathlib import Path
from typing import Any

import aiosql

import jurat_domain

_HERE = Path(__file__).parent


def _version() -> str:
    """Hash all code that decides what the tables hold, so that any change gives a new schema and a rebuild."""
    folders = (_HERE, Path(jurat_domain.__file__).parent)
    files = sorted(file for folder in folders for file in folder.rglob("*") if file.suffix in (".py", ".sql"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


SCHEMA = f"jurat_{_version()}"
TABLES = "\n".join(file.read_text() for file in sorted((_HERE / "schema").glob("*.sql")))
SQL: Any = aiosql.from_path(_HERE / "sql", "asyncpg", mandatory_parameters=False)
