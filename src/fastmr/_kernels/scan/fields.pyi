from ..records.cells import Cells
from .filters import KeyFilter
from .scanners import Scanner

LAST: tuple[int, int]

class Fields(Scanner):
    n_complete: int
    n_lacking: int
    def __init__(
        self,
        ranges: list[tuple[int, int | None]],
        *,
        sep: str | None,
        quoted: bool,
        lower: bool = False,
        key_filter: KeyFilter | None = None,
        needle: str = "",
    ) -> None: ...
    def keys_of(self, records: Cells) -> Cells: ...
