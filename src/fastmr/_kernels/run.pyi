from collections.abc import Callable
from typing import TypeAlias

from .memory import Data

class Run:
    n_records: int
    size: int
    total: int
    def __init__(self, data: Data) -> None: ...
    def samples(self, n: int) -> list[bytes]: ...

class RunWriter:
    def __init__(
        self, write: Callable[[Data], object] | None = None, flush_at: int = ...
    ) -> None: ...
    def add(self, key: bytes, count: int, payload: Data) -> None: ...
    def finish(self) -> Data: ...

Spill: TypeAlias = Callable[[Callable[[RunWriter], None]], object]
