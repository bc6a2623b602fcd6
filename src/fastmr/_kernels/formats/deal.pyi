from ..aliases import Data, Describe
from ..runs.run import Run

def by_hash(
    run: Run,
    *,
    n_parts: int,
    is_grouped: bool,
    describe: Describe | None,
    folders: Data,
    n_folders: int,
) -> dict[int, Data]: ...
def by_range(
    run: Run, *, ends: list[int], is_grouped: bool, start: int, n_carried: int
) -> dict[int, Data]: ...
