from collections.abc import Callable, Iterable

from .scanners import Scanner

class Callback(Scanner):
    def __init__(self, tokenize: Callable[[str], Iterable[str]], needle: str = "") -> None: ...
