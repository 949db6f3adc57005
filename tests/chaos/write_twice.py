"""The `jurat` command with write-once switched off, to show that the checker can fail."""

from jurat_bus.stream import Stream
from jurat_cli.main import main


async def write(self, subject, body, after):
    return (await self._request(subject, body, None, None))["seq"]


if __name__ == "__main__":
    Stream.write = write
    main()
