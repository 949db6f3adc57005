"""Keeps the project in the address. Pages write plain paths such as `/executions`, and get the prefix here."""

import re

from pydantic import TypeAdapter, ValidationError

from jurat_domain.base import ProjectId

PREFIX = "/projects/{project}"

_PREFIXED = re.compile(r"^/projects/([^/]+)")
_LEFT_ALONE = ("/projects/", "/static/", "/sign-in", "/sign-out")
# Only a template's own markup can match, since the quotes in any text that it shows are escaped.
_LINK = re.compile(r"""(href|action|src)=(["'])(/[^"']*)""")
_PROJECT_ID: TypeAdapter[str] = TypeAdapter(ProjectId)


def project_in(path: str) -> str | None:
    """Return the project that a path names, if it names a valid one."""
    prefix = _PREFIXED.match(path)
    try:
        return _PROJECT_ID.validate_python(prefix[1]) if prefix else None
    except ValidationError:
        return None


def is_local(address: str) -> bool:
    """Whether an address is a path on this server, so that a redirect to it cannot lead elsewhere."""
    return re.fullmatch(r"/([\w?][^\s\\]*)?", address) is not None


def without_project(path: str) -> str:
    return _PREFIXED.sub("", path)


def with_project(address: str, project: str | None) -> str:
    """Put the project before a page's path, unless the path names one already or is the same for all."""
    if project is None or not address.startswith("/") or address.startswith(_LEFT_ALONE):
        return address
    return PREFIX.format(project=project) + address


def links_with_project(html: str, project: str | None) -> str:
    """Put the project into every link and form action of a page."""
    if project is None:
        return html
    return _LINK.sub(lambda link: f"{link[1]}={link[2]}{with_project(link[3], project)}", html)
