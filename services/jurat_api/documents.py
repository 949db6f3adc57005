"""Serves the OpenAPI and AsyncAPI documents, which need no key."""

from functools import cache
from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter

from jurat_bus import asyncapi
from jurat_domain.exchange.inbox import InboxEvent
from jurat_domain.pages import ProjectQuery
from jurat_domain.refusals import Problem

# No route's signature names these, so FastAPI would leave them out.
_EXTRA_SCHEMAS: dict[str, Any] = {"Problem": Problem, "InboxEvent": InboxEvent}


def publish_documents(app: FastAPI) -> None:
    describe = app.openapi

    @cache
    def openapi() -> dict[str, Any]:
        document = describe()
        for name, shape in _EXTRA_SCHEMAS.items():
            schema = TypeAdapter(shape).json_schema(ref_template="#/components/schemas/{model}")
            document["components"]["schemas"] |= schema.pop("$defs") | {name: schema}
        project = {
            "name": "project",
            "in": "query",
            "schema": ProjectQuery.model_json_schema()["properties"]["project"],
        }
        for operations in document["paths"].values():
            for operation in operations.values():
                operation.setdefault("parameters", []).append(project)
        return document

    app.openapi = openapi  # type: ignore[method-assign]
    app.get("/asyncapi.json", include_in_schema=False, response_model=None)(cache(asyncapi.document))
