"""Implements `jurat schema`."""

import json
import sys
from typing import Annotated, Literal

from typer import Argument

from jurat_domain.project import Project
from jurat_domain.templates.schema import allow_files_and_lists


def schema(of: Annotated[Literal["project", "openapi", "asyncapi"], Argument()] = "project") -> None:
    """Print the JSON Schema of a project file, or the document that describes the HTTP API or the bus."""
    match of:
        case "project":
            document = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | Project.model_json_schema()
            allow_files_and_lists(document)
        case "openapi":
            from jurat_api.app import build  # Slow to import.

            document = build().openapi()
        case "asyncapi":
            from jurat_bus import asyncapi  # Slow to import.

            document = asyncapi.document()
    sys.stdout.write(json.dumps(document, indent=2) + "\n")
