from .filters import KeyFilter
from .scanners import Scanner

class Ngrams(Scanner):
    def __init__(self, tokens: Scanner, *, n: int, key_filter: KeyFilter | None) -> None: ...
