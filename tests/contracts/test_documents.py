import json
import re
from asyncio import to_thread

import httpx
import pytest
from jsonschema import Draft7Validator

from jurat_api.app import build
from jurat_bus import asyncapi
from tests.contracts import stored


@pytest.mark.parametrize("make", [asyncapi.document, lambda: build().openapi()], ids=["asyncapi", "openapi"])
def test_every_reference_leads_somewhere(make):
    document = make()
    references = set(re.findall(r'"\$ref": "#/([^"]+)"', json.dumps(document)))
    assert references
    for reference in references:
        target = document
        for key in reference.split("/"):
            assert key in target, reference
            target = target[key]


def test_every_error_is_described_as_a_problem():
    document = build().openapi()
    assert "HTTPValidationError" not in json.dumps(document)
    del document["paths"]["/v1/traces"]  # OTLP has errors of its own.
    for operation in (operation for path in document["paths"].values() for operation in path.values()):
        errors = [response for status, response in operation["responses"].items() if status >= "4"]
        assert {media for response in errors for media in response["content"]} == {"application/problem+json"}


def test_each_stored_event_fits_the_one_channel_of_its_subject():
    document = asyncapi.document()
    patterns = [(re.sub(r"\{\w+\}", "[^.]+", c["address"] or ""), c) for c in document["channels"].values()]
    for line in stored.lines():
        (channel,) = [channel for pattern, channel in patterns if re.fullmatch(pattern, line["subject"])]
        messages = [document["components"]["messages"][name] for name in channel["messages"]]
        (payload,) = [message["payload"] for message in messages if message["name"] == line["event"]["type"]]
        validator = Draft7Validator(payload | {"components": document["components"]})
        validator.validate(line["event"])
        assert not validator.is_valid(line["event"] | {"data": {}})


async def test_the_api_serves_without_a_key_what_the_command_prints(idle, jurat):
    await idle.start("api", "projector")
    async with httpx.AsyncClient(base_url=idle.url) as http:
        for name in ("openapi", "asyncapi"):
            assert (await http.get(f"/{name}.json")).json() == await to_thread(jurat.json, "schema", name)
