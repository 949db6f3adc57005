"""When a run gets another attempt."""

from dataclasses import dataclass

MAX_ERRORS = 3
MAX_LOST = 5


@dataclass
class Attempts:
    """Counted from the log. An attempt that was handed back for a shutdown uses up nothing."""

    started: int = 0
    errors: int = 0
    lost: int = 0
    """Begun by a runner that was never heard of again."""

    @property
    def may_start(self) -> bool:
        """A run that keeps killing its runner must end too."""
        return self.lost < MAX_LOST

    @property
    def may_retry_error(self) -> bool:
        return self.errors + 1 < MAX_ERRORS
