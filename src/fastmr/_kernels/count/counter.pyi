from collections.abc import Callable

from ..core.memory import Data
from ..core.table import Entries
from ..scan.filters import KeyFilter
from ..scan.scanners import Scanner

class Counter:
    n_lines: int
    position: int
    def __init__(
        self,
        scanner: Scanner,
        key_filter: KeyFilter | None,
        budget: int,
        spill: Callable[[Entries], object],
        pass_on: Callable[[Entries], object],
    ) -> None: ...
    def feed(self, block: Data) -> bool: ...
    def flush(self) -> None: ...
