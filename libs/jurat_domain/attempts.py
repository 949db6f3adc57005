"""When a run gets another attempt."""

from dataclasses import dataclass

MAX_ERRORS = 3
MAX_LOST = 5


@dataclass
class Attempts:
    """Counts a run's attempts. One that a shutdown interrupted is neither an error nor lost."""

    started: int = 0
    errors: int = 0
    lost: int = 0
    """Attempts whose runner vanished. Limited, since the run itself may be killing runners."""

    @property
    def may_start(self) -> bool:
        return self.lost < MAX_LOST

    @property
    def may_retry_error(self) -> bool:
        return self.errors + 1 < MAX_ERRORS
