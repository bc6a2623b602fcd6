from collections.abc import Callable

from ..core.table import Entries
from ..runs.run import RunWriter

SECRETS_SIZE: int

class Buckets:
    def __init__(
        self,
        secrets: bytes,
        first_budget: int,
        budget: int,
        spill: Callable[[Callable[[RunWriter], None]], object],
    ) -> None: ...
    def take(self, entries: Entries) -> None: ...
    def flush(self) -> None: ...
