from collections.abc import Callable

class KeyFilter:
    def __init__(
        self,
        *,
        lower: bool = False,
        normalize: bool = False,
        prefix: str = "",
        suffix: str = "",
        contains: str = "",
        keep: Callable[[str], object] | None = None,
    ) -> None: ...
