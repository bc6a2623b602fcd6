from .filters import Sieve
from .scanners import Scanner

class Ngrams(Scanner):
    def __init__(self, tokens: Scanner, n: int, sieve: Sieve | None = None) -> None: ...
