import re

from .scanners import Scanner

class Streaks(Scanner):
    def __init__(self, *, test: re.Pattern[str], least: int) -> None: ...

class FramedStreaks(Scanner):
    def __init__(
        self,
        *,
        test: re.Pattern[str],
        least: int,
        before: str,
        after: str,
        looks_behind: bool,
        keeps_literals: bool,
    ) -> None: ...
