from collections.abc import Iterable, Iterator

from ..core.memory import Data
from .run import Run, RunWriter

class Merger:
    n_groups: int
    def __init__(
        self, runs: Iterable[Run], low: bytes = b"", high: bytes | None = None
    ) -> None: ...
    def write_to(self, out: RunWriter, min_count: int = 0) -> None: ...
    def payloads_in(self, block_size: int) -> Iterator[Data]: ...
