from ..runs.merge import Merger
from ..runs.run import RunWriter

class Totals:
    n_groups: int
    n_kept: int
    def __init__(self, *, min_count: int, top: int) -> None: ...
    def write_to(self, out: RunWriter, merger: Merger, low: bytes, high: bytes | None) -> None: ...
