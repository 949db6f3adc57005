"""The fork server's program. Each request on its standard input becomes a process of services."""

import atexit
import gc
import json
import os
import signal
import socket
import sys
from importlib import import_module
from threading import Thread

_COMMON_MODULES = ("jurat_bus.shell", "jurat_bus.worker", "jurat_commands.inbox", "jurat_llm.structured")


def main() -> None:
    gc.disable()
    for name in _COMMON_MODULES:
        import_module(name)
    gc.freeze()  # A collection would copy the pages that the processes share.
    channel, log = _fork_on_request()
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
    os.set_inheritable(channel, False)
    with open(channel, closefd=False) as request:
        services, env = json.loads(request.readline())
    os.environ.clear()
    os.environ.update(env)
    os.write(channel, b"%d\n" % os.getpid())
    Thread(target=_stop_with_command, args=[channel], daemon=True).start()
    _serve(services)


def _fork_on_request() -> tuple[int, int]:
    """Return in each forked process, with the request's channel and log. The server itself exits with its command."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Leaves no zombies.
    with socket.socket(fileno=os.dup(0)) as requests:
        while descriptors := socket.recv_fds(requests, 1, 2)[1]:
            channel, log = descriptors
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return channel, log
            os.close(channel)
            os.close(log)
    sys.exit()


def _stop_with_command(channel: int) -> None:
    os.read(channel, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _serve(names: list[str]) -> None:
    from jurat_bus import shell

    services = shell.load(names)
    gc.set_threshold(50_000, 20, 20)
    gc.enable()
    atexit.register(gc.freeze)  # Skips a last collection of every object at exit.
    try:
        shell.serve(services, embedded=True)
    except shell.BadSettings as error:
        sys.exit(f"jurat: {error}")


if __name__ == "__main__":
    main()
