from .scan import Scanner
from .sieve import Sieve

class Ngrams(Scanner):
    def __init__(self, tokens: Scanner, n: int, sieve: Sieve | None = None) -> None: ...
