from collections.abc import Callable

from ..core.memory import Data
from ..runs.run import Run

class Renderer:
    def __init__(self, style: str) -> None: ...
    def lines(
        self,
        run: Run,
        n_parts: int = 1,
        describe: Callable[[bytes, bytes], tuple[tuple[str, bool], tuple[str, bool]]] | None = None,
    ) -> list[Data]: ...
