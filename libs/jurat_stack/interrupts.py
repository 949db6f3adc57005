"""Tells whether a command has been interrupted."""

import asyncio


def is_interrupted() -> bool:
    """Whether Ctrl-C has cancelled the current task, even if the task has caught that and gone on."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0
