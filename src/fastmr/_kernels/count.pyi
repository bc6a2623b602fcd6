from collections.abc import Callable

from .entries import Entries
from .memory import Data
from .scan import Scanner
from .sieve import Sieve

class Counter:
    n_lines: int
    position: int
    def __init__(
        self,
        scanner: Scanner,
        sieve: Sieve | None,
        budget: int,
        spill: Callable[[Entries], object],
        pass_on: Callable[[Entries], object],
    ) -> None: ...
    def feed(self, block: Data) -> bool: ...
    def flush(self) -> None: ...
