from collections.abc import Iterator

from ..records.cells import Cells

def cells_of(texts: Iterator[str], size: int, *, lower: bool) -> Cells: ...
