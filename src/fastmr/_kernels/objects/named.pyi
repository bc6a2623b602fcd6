from collections.abc import Callable
from typing import Any, NamedTuple

class NamedReducer(NamedTuple):
    values: str
    combine: Callable[..., Any] | None
    reduce: Callable[..., Any]

REDUCERS: dict[str, NamedReducer]
