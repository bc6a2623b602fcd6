from collections.abc import Callable

from .pairs import Sink
from .run import Spill

class Gather(Sink):
    def __init__(
        self,
        budget: int,
        spill: Spill,
        *,
        values: str,
        combiner: Callable[..., object] | None,
        stage: str,
    ) -> None: ...
    def flush(self) -> None: ...
