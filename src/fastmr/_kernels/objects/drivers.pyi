from collections.abc import Callable, Iterable
from typing import Any

from ..aliases import Data
from .pairs import Sink

class Mapper:
    n_records: int
    position: int
    def __init__(self, function: Callable[[Any], object], sink: Sink, errors: str) -> None: ...
    def feed(self, block: Data) -> None: ...
    def feed_records(self, records: Iterable[object]) -> None: ...
