from collections.abc import Callable, Iterable
from typing import Any

from .scanners import Callback

EDGE: int
CLOSES: int
OPENS: int
MAX_DELAY: int

class Matches(Callback):
    def __init__(
        self,
        tokenize: Callable[[str], Iterable[str]],
        *,
        needle: str,
        delimiters: bytes,
        passes: tuple[Any, Any, Any],
        one_pass: Any,
    ) -> None: ...
