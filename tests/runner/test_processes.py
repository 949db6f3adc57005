"""Starting programs on the event loop that the services use."""

import os
from contextlib import closing

import uvloop

from jurat_runner.processes import Reaper, started


def test_a_programs_pipes_are_closed_once(tmp_path):
    async def run():
        async with started(reaper, ["cat"], tmp_path, {}) as process:
            process.send(b"hello")
            pipe = process.stdin.get_extra_info("pipe")
            descriptor = pipe.fileno()
            # uvloop closes the descriptor. A file that closed it too could close another thread's.
            assert not getattr(pipe, "raw", pipe).closefd and not os.get_inheritable(descriptor)
            process.stdin.close()
            # `cat` ends only when every copy of the descriptor is closed.
            assert await process.stdout.read() == b"hello"
            assert await process.exit_code == 0

    with closing(Reaper()) as reaper:
        uvloop.run(run())
