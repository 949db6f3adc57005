"""The SDK's transport over a program's pipes. Its own would read a line of any length."""

import json
from typing import Any

from jurat_domain.limits import MAX_BYTES
from jurat_formats.transcripts.values import decoded
from jurat_runner.processes import Process


class Pipes:
    def __init__(self, process: Process) -> None:
        self._process, self._buffer, self._read = process, bytearray(), 0

    @property
    def flooded(self) -> bool:
        return self._read > MAX_BYTES

    async def send(self, message: dict[str, Any]) -> None:
        self._process.send(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        searched = 0
        while True:
            if (end := self._buffer.find(b"\n", searched)) >= 0:
                line, searched = self._buffer[:end].decode(errors="replace").strip(), 0
                del self._buffer[: end + 1]
                if line.startswith("{") and isinstance(message := decoded(line), dict):
                    return message
            elif self.flooded or not (chunk := await self._process.stdout.read(1 << 16)):
                return None
            else:
                searched = len(self._buffer)
                self._buffer += chunk
                self._read += len(chunk)

    async def close(self) -> None:
        self._process.stdin.close()
