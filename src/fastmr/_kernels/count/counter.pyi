from ..core.memory import Data
from ..records.cells import Cells
from ..runs.run import Spill
from ..scan.filters import KeyFilter
from ..scan.scanners import Scanner

class Counter:
    n_records: int
    position: int
    def __init__(
        self, scanner: Scanner, key_filter: KeyFilter | None, budget: int, spill: Spill
    ) -> None: ...
    def feed(self, block: Data) -> bool: ...
    def feed_cells(self, cells: Cells, *, by_item: bool) -> None: ...
    def finish(self) -> None: ...
