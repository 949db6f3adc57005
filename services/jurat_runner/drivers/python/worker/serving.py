"""Answers the runner, one line of JSON at a time."""

from __future__ import annotations

import gc
import json
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from typing import IO, Any

from .agent import agent_handler
from .calling import Handler
from .check import check_handler
from .faults import described, fault_of
from .loading import load
from .used_files import note_used_files

_HANDLERS = {"agent": agent_handler, "check": check_handler}


def main(role: str, name: str, root: str, address: str = "") -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _silence(0)
    os.dup2(2, 1)
    del sys.argv[1:]
    try:
        if role == "check":
            note_used_files()
        function, module = load(name, root)
        handler = _HANDLERS[role](function, name.partition(":")[2])
    except BaseException as error:
        _send(replies, {"fault": "setup", "text": described(error)})
        os._exit(1)
    if not address:
        _send(replies, {"module": module})
        _serve(handler, requests, replies)
    else:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen(4096)
            _send(replies, {"module": module})
            if module["forkable"]:
                _fork_per_connection(handler, listener, [requests, replies])
    os._exit(0)


def _silence(*descriptors: int) -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nothing, descriptor)
    os.close(nothing)


def _send(replies: IO[bytes], message: object) -> None:
    replies.write(json.dumps(message, ensure_ascii=False, default=str).encode(errors="replace") + b"\n")
    replies.flush()


def _serve(handler: Handler, requests: IO[bytes], replies: IO[bytes]) -> None:
    pid = os.getpid()
    for line in requests:
        request = json.loads(line)
        try:
            reply = handler(request)
            if os.getpid() != pid:  # The function forked. Only the parent replies.
                return
            _send(replies, reply)
        except BaseException as error:
            _send(replies, {"fault": fault_of(error), "text": described(error)})


def _fork_per_connection(handler: Handler, listener: socket.socket, pipes: list[IO[bytes]]) -> None:
    children: dict[int, socket.socket] = {}
    woken, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
    on_child_exit = signal.signal(signal.SIGCHLD, lambda *_: None)
    gc.freeze()  # Without this, each child's first garbage collection copies all shared memory.
    while True:
        watched: list[Any] = [listener, woken, pipes[0]]
        ready = select.select(watched, [], [])[0]
        if pipes[0] in ready:
            return
        if woken in ready:
            woken.recv(4096)
            _report_exits(children)
        if listener in ready:
            connection = listener.accept()[0]
            if pid := os.fork():
                children[pid] = connection
                continue
            try:
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, on_child_exit)
                inherited: list[Any] = [listener, woken, wake, *pipes, *children.values()]
                for each in inherited:
                    each.close()
                _run_child(handler, connection)
            finally:
                os._exit(0)


def _report_exits(children: dict[int, socket.socket]) -> None:
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if connection := children.pop(ended[0], None):
                with connection, suppress(OSError):
                    connection.send(b'{"exit_code": %d}\n' % os.waitstatus_to_exitcode(ended[1]), socket.MSG_DONTWAIT)


def _run_child(handler: Handler, connection: socket.socket) -> None:
    os.setsid()
    _silence(1, 2)
    connection.setblocking(True)
    requests, replies = connection.makefile("rb"), connection.makefile("wb")
    _send(replies, {"pid": os.getpid()})
    setup = json.loads(requests.readline())
    os.chdir(setup["folder"])
    os.environ.update(setup["env"])
    # Reseed NumPy, or every fork draws the same numbers. Python reseeds `random` itself.
    if generator := sys.modules.get("numpy.random"):
        generator.seed()
    _serve(handler, requests, replies)
