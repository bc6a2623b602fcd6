from .scanners import Scanner

class Step: ...

class Stepped(Scanner):
    source: Scanner
    def __init__(self, source: Scanner, step: Step) -> None: ...
