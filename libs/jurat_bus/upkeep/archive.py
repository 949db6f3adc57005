"""Reads and writes backup files: a version line, then gzipped entries. The last entry is a SHA-256 of the rest."""

import gzip
import hashlib
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import BinaryIO

from jurat_bus.stream import Message
from jurat_domain.base import Model
from jurat_domain.refusals import Refusal

_MAGIC, _VERSION = b"jurat backup ", b"1\n"
_HEAD = struct.Struct(">BQHI")
"""The kind, the sequence, and the lengths of subject and body."""
_LARGEST_BODY = 64 << 20


class Kind(IntEnum):
    EVENT = 1
    BLOB = 2
    INBOX = 3
    QUEUE = 4
    """The entry's subject is the queue's name, its sequence the ack floor, and its body the queue's subjects."""
    LAST_SEQUENCE = 5
    """The log's highest sequence, even if that event was erased."""
    CHECKSUM = 6


class Contents(Model):
    events: int = 0
    blob_chunks: int = 0
    inbox: int = 0
    last_sequence: int = 0
    checksum: str = ""

    def count(self, kind: Kind, message: Message) -> None:
        if kind == Kind.EVENT:
            self.events += 1
        elif kind == Kind.BLOB:
            self.blob_chunks += 1
        elif kind == Kind.INBOX:
            self.inbox += 1
        elif kind == Kind.LAST_SEQUENCE:
            self.last_sequence = message.sequence
        elif kind == Kind.CHECKSUM:
            self.checksum = message.body.hex()


Put = Callable[[Kind, Message], None]


@contextmanager
def writing(file: BinaryIO, contents: Contents) -> Iterator[Put]:
    file.write(_MAGIC + _VERSION)
    digest = hashlib.sha256()
    with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file) as packed:

        def put(kind: Kind, message: Message) -> None:
            subject = message.subject.encode()
            entry = _HEAD.pack(kind, message.sequence, len(subject), len(message.body)) + subject + message.body
            digest.update(entry)
            packed.write(entry)
            contents.count(kind, message)

        yield put
        put(Kind.CHECKSUM, Message(0, "", digest.digest()))


def entries(file: BinaryIO) -> Iterator[tuple[Kind, Message]]:
    file.seek(0)
    if not (first := file.readline(40)).startswith(_MAGIC):
        raise Refusal(f"{file.name}: this is not a Jurat backup")
    if first != _MAGIC + _VERSION:
        raise Refusal(f"{file.name}: this release cannot read that version of the format: upgrade Jurat")
    digest = hashlib.sha256()
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as packed:
            while True:
                kind, sequence, subject_size, size = _HEAD.unpack(head := packed.read(_HEAD.size))
                subject, body = packed.read(subject_size), packed.read(min(size, _LARGEST_BODY))
                if kind == Kind.CHECKSUM and (body != digest.digest() or packed.read(1)):
                    raise ValueError("the checksum does not match")
                digest.update(head + subject + body)
                yield Kind(kind), Message(sequence, subject.decode(), body)
                if kind == Kind.CHECKSUM:
                    return
    except (OSError, EOFError, ValueError, struct.error, zlib.error) as error:
        raise Refusal(f"{file.name}: the backup is damaged or cut short ({error})") from None


def verified(file: BinaryIO) -> Contents:
    contents = Contents()
    for kind, message in entries(file):
        contents.count(kind, message)
    return contents
