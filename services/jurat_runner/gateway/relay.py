"""Listens on 127.0.0.1:PORT where there is no network, and carries the connections over stdin and stdout.

Run it as `python3 -c SOURCE PORT`. It ends when stdin closes. `tunnel.py` is the other end.
With `PORT FD COMMAND…` it uses that descriptor instead, and starts the command once it listens.
It runs in the user's image, so it must work on Python 3.8 with the standard library alone.
"""

from __future__ import annotations

import itertools
import os
import queue
import signal
import socket
import struct
import sys
import threading
from contextlib import suppress

HEADER = struct.Struct("!BII")
"""Starts each frame: its kind, its connection's number, and the length of the bytes that follow."""
READY, OPEN, DATA, CLOSE, ECHO = range(1, 6)
MAX_FRAME = 1 << 18


class Relay:
    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self._sending = threading.Lock()
        # A queue for each connection, so that a client that stops reading holds up no other.
        self._replies: dict[int, queue.SimpleQueue[bytes]] = {}

    def run(self) -> None:
        self._send(READY, 0)
        threading.Thread(target=self._accept, daemon=True).start()
        frames = sys.stdin.buffer
        while len(header := frames.read(HEADER.size)) == HEADER.size:
            kind, number, length = HEADER.unpack(header)
            data = frames.read(length)
            if kind == ECHO:
                self._send(ECHO, number, data)
            elif replies := self._replies.get(number):
                replies.put(data)

    def _send(self, kind: int, number: int, data: bytes = b"") -> None:
        with self._sending:
            sys.stdout.buffer.write(HEADER.pack(kind, number, len(data)) + data)
            sys.stdout.buffer.flush()

    def _accept(self) -> None:
        for number in itertools.count(1):
            with suppress(ConnectionError):
                connection = self._listener.accept()[0]
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._carry, args=(number, connection), daemon=True).start()

    def _carry(self, number: int, connection: socket.socket) -> None:
        self._replies[number] = queue.SimpleQueue()
        replies = self._replies[number]
        writer = threading.Thread(target=_write_replies, args=(replies, connection), daemon=True)
        writer.start()
        self._send(OPEN, number)
        with connection:
            with suppress(OSError):
                while data := connection.recv(MAX_FRAME):
                    self._send(DATA, number, data)
            self._send(CLOSE, number)
            del self._replies[number]
            replies.put(b"")
            writer.join()


def _write_replies(replies: queue.SimpleQueue[bytes], connection: socket.socket) -> None:
    """Write until an empty reply, which is what a CLOSE frame carries."""
    with suppress(OSError):
        while data := replies.get():
            connection.sendall(data)
        connection.shutdown(socket.SHUT_RDWR)


def _become(command: list[str]) -> None:
    """Run a command in place of this process, without the variables and the ignored signals that Python added."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as given:  # noqa: PTH123
        env = dict(pair.split(b"=", 1) for pair in given.read().split(b"\0") if pair)
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        sys.stderr.write(f"{command[0]} cannot start in the sandbox: {error.strerror}\n")
        sys.exit(os.EX_TEMPFAIL)


def main(port: str, descriptor: str = "", *command: str) -> None:
    listener = socket.create_server(("127.0.0.1", int(port)), backlog=1024)
    if command:
        if child := os.fork():
            os.waitpid(child, 0)
            os.close(int(descriptor))
            _become(list(command))
        if os.fork():  # Again, or a command that waits for all its children would wait for the relay.
            os._exit(0)
        os.setsid()
        os.dup2(int(descriptor), 0)
        os.dup2(int(descriptor), 1)
        os.close(2)
    Relay(listener).run()
    os._exit(0)  # A thread may hold the lock of stdout, for which a normal exit would wait.


if __name__ == "__main__":
    main(*sys.argv[1:])
