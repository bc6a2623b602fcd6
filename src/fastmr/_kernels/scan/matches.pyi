from collections.abc import Callable, Iterable
from typing import Any

from .scanners import Callback

EDGE: int
CLOSES: int
OPENS: int

class Matches(Callback):
    def __init__(
        self,
        tokenize: Callable[[str], Iterable[str]],
        *,
        needle: str,
        delimiters: bytes,
        passes: tuple[Any, Any, Any],
    ) -> None: ...
