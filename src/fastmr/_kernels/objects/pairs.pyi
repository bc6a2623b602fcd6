from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..aliases import Data
from ..runs.run import Run

class Sink:
    n_pairs: int
    def extend(self, emitted: Iterable[tuple[Any, Any]] | None) -> None: ...

class PairWriter(Sink):
    def __init__(self, run_size: int, spill: Callable[[Data], object]) -> None: ...
    def flush(self) -> None: ...

def pairs(run: Run) -> Iterator[tuple[Any, Any]]: ...
