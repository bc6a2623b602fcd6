from .cuts import Cuts

LINE_CUTS: Cuts

class Scanner:
    cuts: Cuts

class Runs(Scanner):
    def __init__(self, members: bytes, *, inside: bool) -> None: ...

class SingleSpace(Scanner): ...
