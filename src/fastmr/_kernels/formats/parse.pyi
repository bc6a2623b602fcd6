from collections.abc import Callable

from ..core.memory import Data
from ..core.table import Entries

TSV: int
JSON: int

class CountsParser:
    entries: Entries
    position: int
    row: Data
    def __init__(
        self, from_json: Callable[[bytes], tuple[object, object, object]], *, is_grouped: bool
    ) -> None: ...
    def feed(self, block: Data, delimiter: int) -> bool: ...
    def feed_columns(
        self, numbers: Data, keys: tuple[Data, Data], groups: tuple[Data, Data] = ...
    ) -> tuple[str, int] | None: ...
