"""Pinning a project's local files before it is sent, as `jurat apply` does."""

from pathlib import Path

from jurat_domain.project import ApplyRequest


def pinned_request(request: ApplyRequest | Path | str) -> ApplyRequest:
    """A request that gives its `sources` is pinned already. Any other is copied, so that it can be applied again."""
    # Most programs that use the client apply nothing, and need not pay for these imports.
    from jurat_formats.pinning import pin_project
    from jurat_formats.project_file import read_project

    if not isinstance(request, ApplyRequest):
        return read_project(Path(request))
    if "sources" in request.model_fields_set:
        return request
    pinned = request.model_copy(deep=True)
    pinned.sources = pin_project(pinned, Path("jurat.yaml"))
    return pinned
