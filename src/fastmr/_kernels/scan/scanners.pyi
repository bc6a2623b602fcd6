from collections.abc import Callable, Iterable

from .cuts import Cuts

LINE_CUTS: Cuts

class Scanner:
    cuts: Cuts

class ByteTokens(Scanner):
    def __init__(self, members: bytes, *, inside: bool) -> None: ...

class WithFallback(Scanner):
    def __init__(self, usual: Scanner, *, fallback: Scanner) -> None: ...

class Callback(Scanner):
    def __init__(self, tokenize: Callable[[str], Iterable[str]], *, needle: str = "") -> None: ...
