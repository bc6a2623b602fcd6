from typing import Any

from ...errors import RowFault
from ..aliases import Data
from .cells import Cells

class JsonParser:
    def __init__(self, *, replaces: bool) -> None: ...
    def column(
        self, lines: Data, name: str, *, allows_lists: bool = True, keeps_empty: bool = False
    ) -> tuple[Cells, Data, dict[int, RowFault], int | None]: ...
    def rows(self, lines: Data) -> tuple[list[Any], Data, dict[int, RowFault]]: ...
