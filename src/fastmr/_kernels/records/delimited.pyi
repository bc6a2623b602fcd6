from collections.abc import Iterable
from typing import Any

from ...errors import RowFault
from ..aliases import Data
from .cells import Cells

class DelimitedParser:
    def __init__(
        self, delimiter: str, *, has_quotes: bool, refuses_quotes: bool = False
    ) -> None: ...
    def last_cut(self, lines: Data, *, in_quotes: bool) -> int | None: ...
    def first_rows(self, lines: Data, n: int) -> list[tuple[list[str], int]]: ...
    def columns(
        self, lines: Data, places: Iterable[int], width: int
    ) -> tuple[list[Cells], Data, dict[int, RowFault]]: ...
    def rows(
        self, lines: Data, places: dict[str, int], width: int
    ) -> tuple[list[Any], Data, dict[int, RowFault]]: ...
