from .filters import KeyFilter
from .scanners import Scanner

class Fields(Scanner):
    n_complete: int
    n_lacking: int
    def __init__(
        self,
        ranges: list[tuple[int, int | None]],
        *,
        sep: str | None,
        quoted: bool,
        lower: bool,
        key_filter: KeyFilter | None,
        needle: str,
    ) -> None: ...
