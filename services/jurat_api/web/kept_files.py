"""Carries an uploaded file through a refused form, since a page cannot fill in a browser's file field."""

import base64
import binascii
from typing import NamedTuple

from starlette.datastructures import FormData, UploadFile

from jurat_domain.limits import MAX_BYTES
from jurat_domain.refusals import Refusal

_MAX_KEPT_BYTES = MAX_BYTES * 2 // 3
"""A larger file would not fit into a request once it is encoded."""


class Upload(NamedTuple):
    name: str
    content: bytes

    @property
    def can_be_kept(self) -> bool:
        return len(self.content) <= _MAX_KEPT_BYTES

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.content).decode()


async def upload_in(sent: FormData) -> Upload | None:
    """Return the file that was chosen now, or else the kept one if its box is still ticked."""
    file, kept_name, kept_content = sent.get("file"), sent.get("kept_name"), sent.get("kept_content")
    if isinstance(file, UploadFile) and file.filename:
        return Upload(file.filename, await file.read())
    if not (isinstance(kept_name, str) and isinstance(kept_content, str)):
        return None
    try:
        return Upload(kept_name, base64.b64decode(kept_content, validate=True))
    except (binascii.Error, ValueError):
        raise Refusal("The file did not arrive whole: choose it again.") from None
