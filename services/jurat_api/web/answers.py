"""Gives a page that answers a form an address, so that a reload or Back shows it again and sends nothing.

That address is the one of the form's own page, with `answer=ID` added.
"""

import re
from datetime import timedelta

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import URL

from jurat_api.web.addresses import is_local
from jurat_api.web.submissions import Answer
from jurat_bus.log import now

PARAMETER = "answer"

_FIRST_VIEW = timedelta(seconds=30)
# Only a template's own markup can match, since any text that it shows is escaped.
_SECRET = re.compile(r'<pre class="list-secret">[^<]*</pre>')
_SECRET_GONE = '<p class="secret-gone">The secret is not shown again. If you did not copy it, make a new one.</p>'


def respond(request: Request, id: str, answer: Answer, is_stored: bool) -> Response:
    """Answer a POST. A browser that would show a page is sent to that page's address."""
    is_new = now() - answer.at < _FIRST_VIEW
    is_page = answer.headers.get("content-type", "").startswith("text/html")
    if not (is_stored and is_page and "text/html" in request.headers.get("accept", "")):
        return _response(answer, with_secrets=is_new)
    form_page = URL(request.headers.get("referer", ""))
    address = _relative((form_page if is_local(form_page.path) else request.url).include_query_params(answer=id))
    response = RedirectResponse(address, 303)
    if is_new and _SECRET.search(answer.body or ""):
        # A cookie marks the first view, since the first request of a double click may fetch a page that nobody sees.
        response.set_cookie(_cookie(id), "1", int(_FIRST_VIEW.total_seconds()), httponly=True, samesite="lax")
    return response


def show(request: Request, id: str, answer: Answer | None) -> Response:
    """Answer a GET of that address. A secret is shown only the first time."""
    if answer is None or answer.body is None:
        return RedirectResponse(_relative(request.url.remove_query_params(PARAMETER)), 303)
    is_first_view = _cookie(id) in request.cookies
    response = _response(answer, with_secrets=is_first_view and now() - answer.at < 2 * _FIRST_VIEW)
    if is_first_view:
        response.delete_cookie(_cookie(id))
    return response


def _response(answer: Answer, with_secrets: bool) -> Response:
    body = answer.body or ""
    return Response(body if with_secrets else _SECRET.sub(_SECRET_GONE, body), answer.status, answer.headers)


def _cookie(id: str) -> str:
    return f"jurat-new-{id}"


def _relative(url: URL) -> str:
    return f"{url.path}?{url.query}".rstrip("?")
