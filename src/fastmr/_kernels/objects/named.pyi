from collections.abc import Callable, Iterable
from typing import Any

REDUCERS: dict[str, tuple[str, Callable[..., Any] | None, Callable[..., Any]]]

def sort_values(key: Any, values: Iterable[Any]) -> list[tuple[Any, Any]]: ...
