"""Reads a project file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jurat_domain.project import ApplyRequest, Project
from jurat_domain.refusals import Refusal, TooLarge, refusing_invalid
from jurat_formats.documents import lines_of, parse_document, read_text
from jurat_formats.pinning import pin_project


def read_project(path: Path, *, fetch_cards: bool = True) -> ApplyRequest:
    """Read and pin a project. Without `fetch_cards`, no A2A agent is asked for its version."""
    if path == Path("jurat.yaml") and not path.exists():
        raise Refusal("there is no jurat.yaml here: name a project file, or write one with `jurat init`")
    with errors_in_file(path):
        document = parse_document(read_text(path), is_json=path.suffix.lower() == ".json")
        if document is None:
            raise Refusal("is empty")
        with refusing_invalid():
            project = Project.model_validate(document)
        sources = pin_project(project, path, fetch_cards=fetch_cards)
        return ApplyRequest.model_construct(**vars(project), sources=sources)


@contextmanager
def errors_in_file(path: Path) -> Iterator[None]:
    """Prefix each fault of a Refusal with `file:line`."""
    try:
        yield
    except Refusal as refusal:
        if type(refusal) not in (Refusal, TooLarge):
            raise
        paths = [fault.path for fault in refusal.faults]
        lines = lines_of(read_text(path) if any(paths) else "", paths)
        places = [f"{path}:{line}" if line else str(path) for line in lines]
        raise Refusal(*(f"{place}: {fault}" for place, fault in zip(places, refusal.faults, strict=True))) from None
