from collections.abc import Iterable

from .entries import Entries
from .memory import Data

class Parser:
    entries: Entries
    position: int
    row: Data
    def feed(self, block: Data, delimiter: int) -> bool: ...
    def extend(
        self, keys: Iterable[object], counts: Iterable[object]
    ) -> tuple[object, object] | None: ...
