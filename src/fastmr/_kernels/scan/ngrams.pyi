from .refiner import Refiner
from .scanners import Scanner

class Ngrams(Scanner):
    def __init__(
        self, tokens: Scanner, refiner: Refiner | None, *, least: int, most: int
    ) -> None: ...
