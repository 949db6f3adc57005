"""Applies a project, and sends its files if the server does not see them."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import NoneType

from jurat_client.transport import Transport, with_retries
from jurat_domain.bundles import Bundle, BundleReceipt, in_batches
from jurat_domain.project import Applied, ApplyRequest
from jurat_domain.refusals import FilesNotSeen, Forbidden

# jurat_formats is imported where it is needed, because it is slow to load.


class Applying(Transport):
    async def apply(self, request: ApplyRequest | Path | str) -> Applied:
        """Save a project, given as a file's path or as a request with paths relative to the working folder.

        Unless the client was given a project, it goes on in the one that the file names.
        """
        pinned = await asyncio.to_thread(_with_files_pinned, request)
        self.project = self._chosen_project or pinned.project
        try:
            return await self._post("/apply", Applied, pinned)
        except FilesNotSeen:
            from jurat_formats.packing import pack_project

            bundled = await asyncio.to_thread(pinned.model_copy, deep=True)
            with TemporaryDirectory(prefix="jurat-") as scratch:
                bundles = await asyncio.to_thread(pack_project, bundled, Path(scratch))
                # An editor may send no files, but may apply a project whose files are those that an admin sent.
                with suppress(Forbidden):
                    for packed in bundles.values():
                        await self._send_bundle(packed.bundle, packed.folder)
        return await self._post("/apply", Applied, bundled)

    async def _send_bundle(self, bundle: Bundle, folder: Path) -> None:
        from jurat_formats.packing import archive_of

        logger = logging.getLogger("jurat")
        if bundle.withheld:
            logger.warning("Env files and project files are not sent to the server: %s", ", ".join(bundle.withheld))
        offer = partial(self._post, "/bundles", BundleReceipt, bundle)
        if not (missing := (await with_retries(offer, self.patience)).missing):
            return
        paths, sizes = {file.digest: folder / name for name, file in bundle.files.items()}, bundle.sizes
        batches = list(in_batches({digest: sizes[digest] for digest in missing}))
        if len(batches) > 1:
            megabytes = sum(sizes[digest] for digest in missing) / 1e6
            logger.warning("Sending %s files, %.0f MB, to the server.", f"{len(missing):,}", megabytes)
        for batch in batches:
            archive = await asyncio.to_thread(archive_of, {digest: paths[digest] for digest in batch})
            body = {"content": archive, "headers": {"Content-Type": "application/octet-stream"}}
            await with_retries(partial(self._send, "POST", "/files", NoneType, None, **body), self.patience)
        await with_retries(offer, self.patience)


def _with_files_pinned(request: ApplyRequest | Path | str) -> ApplyRequest:
    from jurat_formats.pinning import pin_project
    from jurat_formats.project_file import read_project
    from jurat_formats.project_name import project_near

    if not isinstance(request, ApplyRequest):
        read = read_project(Path(request))
        read.project = read.project or project_near(Path(request))
        return read
    if "sources" in request.model_fields_set:
        return request
    pinned = request.model_copy(deep=True)
    pinned.sources = pin_project(pinned, Path("jurat.yaml"))
    return pinned
