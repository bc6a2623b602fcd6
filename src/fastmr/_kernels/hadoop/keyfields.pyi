class KeyFields:
    def __init__(
        self, specs: list[tuple[int, int, int, int, bool, bool]], separator: bytes
    ) -> None: ...
