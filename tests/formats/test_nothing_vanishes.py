"""However a transcript is changed, the agent's words and tool names stay in the record, or the run gets no verdict."""

import json

import pytest

from jurat_domain.record import has_empty_reply, quotable
from jurat_formats.transcripts import read_output
from tests.formats.transcript_samples import lines, turns

SAMPLES = json.loads(json.dumps(turns()))
# The readers name these as skipped, or take them as a tool's words and not the agent's.
NOT_THE_AGENTS = {
    *("usage", "usage_metadata", "usageMetadata", "usageDetails", "totalUsage", "model_usage", "llm_metrics"),
    *("metrics", "info", "eval", "extras", "observation", "output", "attributes", "toolResult"),
}
ADDITIONS = {
    "text": "The code is ZEBRA.",
    "part": [{"type": "novel", "words": "ZEBRA"}],
    "call": {"name": "ZEBRA", "arguments": {}},
    "keyed call": {"ZEBRA": {"amount": 5}},
    "message": [{"role": "assistant", "content": "ZEBRA"}],
}


def containers(value, path=()):
    if isinstance(value, dict | list):
        yield path, value
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from containers(child, (*path, key))


def changed(entries, path, change):
    copy = place = json.loads(json.dumps(entries))
    for key in path:
        place = place[key]
    change(place)
    return copy


def lost(entries, words):
    """Those of the words that the source has, and that a record which would be judged lacks."""
    text = lines(entries)
    transcript = read_output(text)
    kept = " ".join(map(quotable, transcript.record))
    is_judged = not transcript.fault and not has_empty_reply(transcript.record)
    return [word for word in words if is_judged and word in text and word not in kept]


def open_places(entries):
    for path, place in containers(entries):
        is_count = "token_count" in json.dumps(entries[path[0]]) and "payload" in path if path else False
        if NOT_THE_AGENTS.isdisjoint(path) and not is_count:
            yield path, place


@pytest.mark.parametrize("name", SAMPLES)
def test_what_is_added_anywhere_is_kept(name):
    def add(value):
        return lambda place: place.update(novel=value) if isinstance(place, dict) else place.append(value)

    missed = [
        (path, kind)
        for path, _ in open_places(SAMPLES[name])
        for kind, value in ADDITIONS.items()
        if lost(changed(SAMPLES[name], path, add(value)), ["ZEBRA"])
    ]
    assert not missed, "\n".join(map(str, missed))


CHANGES = {
    "renamed": lambda place, key: place.update(novel=place.pop(key)),
    "removed": lambda place, key: place.pop(key),
    "unknown": lambda place, key: place.update({key: "novel"}),
    "listed": lambda place, key: place.update({key: [place[key]]}),
    "wrapped": lambda place, key: place.update({key: {"novel": place[key]}}),
    "encoded": lambda place, key: place.update({key: json.dumps(place[key])}),
}


def without_repeated_names(entries):
    """A result may repeat its tool's name. That is not the agent's word, and is skipped."""
    for _, place in containers(entries):
        if isinstance(place, dict) and "Error: gone" in json.dumps(place) and "sku" not in json.dumps(place):
            place.update({key: "x" for key in ("name", "toolName", "tool_name") if key in place})
    return entries


@pytest.mark.parametrize("name", SAMPLES)
def test_no_change_to_a_field_loses_a_word_or_a_tool(name):
    entries = without_repeated_names(json.loads(json.dumps(SAMPLES[name])))
    missed = [
        (path, key, kind, words)
        for path, place in containers(entries)
        if isinstance(place, dict)
        for key in place
        for kind, change in CHANGES.items()
        if (words := lost(changed(entries, path, lambda at, k=key, c=change: c(at, k)), ["Sold", "find"]))
    ]
    assert not missed, "\n".join(map(str, missed))
