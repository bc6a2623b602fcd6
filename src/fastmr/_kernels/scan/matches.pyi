from collections.abc import Callable, Iterable
from typing import Any

from .scanners import Callback

EDGE: int
DEAD: int
FIRST_TRY: int
NEXT_TRY: int

class Matches(Callback):
    def __init__(
        self, tokenize: Callable[[str], Iterable[str]], *, needle: str, automaton: Any
    ) -> None: ...
