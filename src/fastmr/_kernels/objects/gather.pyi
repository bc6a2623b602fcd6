from collections.abc import Callable

from ..aliases import Spill
from .pairs import Sink

class Gather(Sink):
    def __init__(
        self,
        budget: int,
        spill: Spill,
        *,
        values: str,
        combiner: Callable[..., object] | None = None,
        stage: str = "combiner",
    ) -> None: ...
    def flush(self) -> None: ...
