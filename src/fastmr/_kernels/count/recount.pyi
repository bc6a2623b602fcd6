from collections.abc import Callable

from ..core.table import Entries
from ..runs.merge import Merger

class Recounter:
    n_dropped: int
    total_dropped: int
    def __init__(
        self, budget: int, spill: Callable[[Entries], object], least: int, top: int
    ) -> None: ...
    def feed(self, merger: Merger) -> None: ...
    def flush(self) -> None: ...
