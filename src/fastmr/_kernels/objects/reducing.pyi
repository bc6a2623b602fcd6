from collections.abc import Callable

from ..runs.merge import Merger
from .pairs import Sink

def reduce(
    merger: Merger,
    function: Callable[..., object],
    sink: Sink,
    advance: Callable[[int], None],
    *,
    named: bool,
    sort_values: bool,
) -> None: ...
