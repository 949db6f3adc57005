import asyncio
import signal
from typing import Any

from jurat_domain.agents.command import CommandAgent, split_option
from jurat_domain.limits import MAX_BYTES
from jurat_formats.sources import local_path
from jurat_formats.transcripts import read_output
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.processes import Process, fresh_folder, started

TRY_AGAIN = 75
"""EX_TEMPFAIL: the program says that the fault is not its own."""
_STDERR_KEPT = 64 * 1024


async def drive(agent: CommandAgent, attempt: Attempt) -> None:
    bench = attempt.bench
    if bench.settings.programs == "off":
        raise Ended("error", "this runner starts no programs: its operator can set JURAT_PROGRAMS", halts=True)
    command = [bench.secrets.fill(_from_anywhere(argument, attempt)) for argument in agent.command]
    env = {name: bench.secrets.fill(value) for name, value in agent.env.items()} | {"JURAT_RUN_ID": attempt.run_id}
    output, errors = bytearray(), bytearray()
    try:
        async with (
            fresh_folder(bench.reaper) as folder,
            started(bench.reaper, command, folder, env) as process,
        ):
            process.send(attempt.input.encode())
            process.stdin.close()
            code = await _collect(process, output, errors)
    except OSError as error:
        raise Ended("error", f"{agent.command[0]} cannot start: {error.strerror}") from None
    finally:
        attempt.add(read_output(output.decode(errors="replace")))
    if code:
        how = f"exited with code {code}" if code > 0 else f"was killed: {signal.strsignal(-code)}"
        last_words = bench.secrets.mask(errors.decode(errors="replace")).strip()[-1500:]
        raise Ended("error" if code == TRY_AGAIN else "failed", f"the program {how}. {last_words}".strip())


def _from_anywhere(argument: str, attempt: Attempt) -> str:
    """The program runs in a fresh folder, and its paths are relative to the project file."""
    option, name = split_option(argument)
    path = attempt.sources and local_path(attempt.sources.root, name)
    return f"{option}{path}" if path else argument


async def _collect(process: Process, output: bytearray, errors: bytearray) -> int:
    async def keep_output() -> None:
        while chunk := await process.stdout.read(1 << 20):
            output.extend(chunk)
            if len(output) > MAX_BYTES:
                del output[MAX_BYTES:]
                raise Ended("failed", f"the program printed more than the limit of {MAX_BYTES // 1_000_000} MB")

    async def keep_last_errors() -> None:
        while chunk := await process.stderr.read(1 << 20):
            errors.extend(chunk)
            del errors[:-_STDERR_KEPT]

    readers = [asyncio.create_task(keep_output()), asyncio.create_task(keep_last_errors())]
    try:
        endings: list[asyncio.Future[Any]] = [readers[0], process.exit_code]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        if readers[0].done():
            readers[0].result()
        code = await process.exit_code
        # A process that escaped may hold the pipes open for ever.
        for reader in (await asyncio.wait(readers, timeout=5))[0]:
            reader.result()
        return code
    finally:
        for reader in readers:
            reader.cancel()
