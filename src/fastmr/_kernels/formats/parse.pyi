from ..aliases import Data
from ..core.table import Entries
from ..records.cells import Cells

class CountsParser:
    entries: Entries
    def feed_tsv(self, block: Data) -> int | None: ...
    def feed_cells(
        self, keys: Cells, counts: Cells, groups: Cells | None = None, *, is_csv: bool
    ) -> int | None: ...
