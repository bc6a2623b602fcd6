from collections.abc import Callable

from .vocabulary import Vocabulary

class KeyFilter:
    def __init__(
        self,
        *,
        lower: bool = False,
        normalize: bool = False,
        prefix: str = "",
        suffix: str = "",
        contains: str = "",
        vocabulary: Vocabulary | None = None,
        stopwords: frozenset[str] = ...,
        keep: Callable[[str], object] | None = None,
    ) -> None: ...
