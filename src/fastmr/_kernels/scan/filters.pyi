from collections.abc import Callable, Iterable

class KeyFilter:
    def __init__(
        self,
        *,
        expand: Callable[[str], Iterable[str]] | None = None,
        lower: bool = False,
        normalize: bool = False,
        prefix: str = "",
        suffix: str = "",
        contains: str = "",
        keep: Callable[[str], object] | None = None,
    ) -> None: ...
