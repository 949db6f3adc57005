"""Reads a project file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jurat_domain.project import ApplyRequest, Project
from jurat_domain.refusals import Fault, Refusal, TooLarge, refusing_invalid
from jurat_formats.documents import lines_of, parse_document, read_text
from jurat_formats.pinning import pin_project
from jurat_formats.project_inputs import FolderInputs


def read_project(path: Path, *, fetch_cards: bool = True) -> ApplyRequest:
    """Read and pin a project. Without `fetch_cards`, no agent or remote repository is contacted."""
    if path == Path("jurat.yaml") and not path.exists():
        raise Refusal("there is no jurat.yaml here: name a project file, or write one with `jurat init`")
    inputs = FolderInputs(path.parent)
    with errors_in_file(path):
        document = parse_document(read_text(path), is_json=path.suffix.lower() == ".json")
        if document is None:
            raise Refusal("is empty")
        with refusing_invalid():
            project = Project.model_validate(document, context=inputs)
    with errors_in_file(path, project):
        sources = pin_project(project, path, fetch_cards=fetch_cards, answers=inputs.answers, texts=inputs.texts)
    return ApplyRequest.model_construct(**vars(project), sources=sources)


@contextmanager
def errors_in_file(path: Path, project: Project | None = None) -> Iterator[None]:
    """Prefix each fault of a Refusal with `file:line`. Give `project` if the faults are in its expanded form."""
    try:
        yield
    except Refusal as refusal:
        if type(refusal) not in (Refusal, TooLarge):
            raise
        faults = [_as_written(fault, project) if project else fault for fault in refusal.faults]
        paths = [fault.path for fault in faults]
        lines = lines_of(read_text(path) if any(paths) else "", paths)
        places = [f"{path}:{line}" if line else str(path) for line in lines]
        raise Refusal(*(f"{place}: {fault}" for place, fault in zip(places, faults, strict=True))) from None


def _as_written(fault: Fault, project: Project) -> Fault:
    match fault.path:
        case ["experiments", int(index), "scenarios", int(position), *rest] if project.experiments[index].templates:
            experiment = project.experiments[index]
            path = ["experiments", index, "scenarios", experiment.written_position(position), *rest]
            return Fault(path=path, cause=f"{experiment.scenarios[position].id}: {fault.cause}")
    return fault
