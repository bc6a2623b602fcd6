from ..aliases import Data, Spill
from ..records.cells import Cells
from ..records.labels import Labels
from ..scan.filters import KeyFilter
from ..scan.scanners import Scanner
from .batcher import Batcher

class Counter:
    n_records: int
    position: int
    def __init__(
        self,
        scanner: Scanner,
        key_filter: KeyFilter | None,
        budget: int,
        spill: Spill,
        batcher: Batcher | None = None,
    ) -> None: ...
    def feed(self, block: Data) -> bool: ...
    def feed_cells(self, cells: Cells, groups: Labels | None, weights: Labels | None) -> None: ...
    def feed_keys(
        self, cells: Cells, keys: Cells, groups: Labels | None, weights: Labels | None
    ) -> None: ...
    def finish(self) -> None: ...
