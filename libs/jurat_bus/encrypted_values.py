"""Shares a small value between the API's replicas, in the stream of sessions, whose messages expire."""

import hashlib
import zlib
from dataclasses import dataclass

from nacl.secret import SecretBox

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_domain.keys import fingerprint
from jurat_domain.refusals import TooLarge

MAX_BYTES = 256 << 10


@dataclass(frozen=True)
class EncryptedValue:
    """The value is found and decrypted by `secret`, which is not stored. So NATS and its files reveal nothing."""

    log: Log
    secret: str

    @property
    def _subject(self) -> str:
        return f"{subjects.SESSIONS}.{fingerprint(f'subject {self.secret}')}"

    @property
    def _box(self) -> SecretBox:
        return SecretBox(hashlib.sha256(f"key {self.secret}".encode()).digest())

    async def read(self) -> tuple[bytes | None, int]:
        """Return the value, and its sequence for `write`."""
        message = await self.log.sessions.last(self._subject)
        if message is None:
            return None, 0
        return zlib.decompress(self._box.decrypt(message.body)), message.sequence

    async def write(self, value: bytes, after: int) -> None:
        """Store the value, unless another was stored since `after`. Read it again to see whose it is."""
        packed = zlib.compress(value, level=1)
        if len(packed) > MAX_BYTES:
            raise TooLarge("the value is too large to keep")
        await self.log.sessions.write(self._subject, bytes(self._box.encrypt(packed)), after)
