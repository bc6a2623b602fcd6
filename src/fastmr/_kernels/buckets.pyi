from collections.abc import Callable

from .entries import Entries
from .merge import Merger
from .run import RunWriter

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

class Recounter:
    n_dropped: int
    total_dropped: int
    def __init__(
        self, budget: int, spill: Callable[[Entries], object], least: int, top: int
    ) -> None: ...
    def feed(self, merger: Merger) -> None: ...
    def flush(self) -> None: ...
