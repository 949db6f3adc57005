"""Waits for another command to leave the home."""

import asyncio
import logging
from time import monotonic

from jurat_domain.refusals import Unavailable
from jurat_stack.home import Home
from jurat_stack.notices import QUIET_SECONDS


class WaitForHome:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._began = monotonic()
        self._told = False

    async def pause(self) -> None:
        """Sleep before the next try, and say once what the wait is for."""
        stack = self._home.running()
        if not self._told and (stack or monotonic() - self._began > QUIET_SECONDS):
            process = f" (process {stack.pid})" if stack else ""
            message = f"Waiting for another jurat command{process} that is using {self._home.path}."
            logging.getLogger("jurat").warning(message)
            self._told = True
        await asyncio.sleep(0.05)
        if self._home.was_moved():
            raise Unavailable(f"{self._home.path} was moved or deleted: run the command again")
