"""The engine of one machine: small work in the caller, and the rest in worker processes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from . import machine
from .base import Engine, R, W
from .resources import Resources
from .workspace import Workspace

if TYPE_CHECKING:
    from .pool import Pool

# The plain counting that the caller gets through while workers would be starting.
FORK_BYTES = 12 << 20
SPAWN_BYTES = 64 << 20


class LocalEngine(Engine):
    shares_files = True
    most_task = 2 << 30

    def __init__(self, resources: Resources, user_code: bool) -> None:
        super().__init__(resources)
        self.n_workers, self.budget = max(resources.workers, 1), resources.budget
        self.most_segment = min(self.budget // 8, 16 << 20)
        self._user_code = user_code
        self._pool: Pool | None = None
        self.least_task = FORK_BYTES if machine.is_single_threaded() else SPAWN_BYTES

    def run(
        self, function: Callable[[Workspace, W], R], works: Iterable[W], cost: float = 1
    ) -> Iterator[R]:
        rest = iter(works)
        if not self.resources.workers:
            return self._run_here(function, rest)
        first: list[W] = []
        if not (self._user_code or self.resources.insists_on_workers):
            room = float(FORK_BYTES // 4 if self._pool else self.least_task)
            while room >= 0:
                if (work := next(rest, None)) is None:
                    return self._run_here(function, first)
                first.append(work)
                room -= work.size * cost
        if self._pool is None:
            from .pool import Pool

            self._pool = Pool(
                self.n_workers, self.budget, self.scratch.folder(), self._user_code, self.progress
            )
        return self._pool.run(function, chain(first, rest))

    def _run_here(self, function: Callable[[Workspace, W], R], works: Iterable[W]) -> Iterator[R]:
        is_small = bool(self.resources.workers)  # else the pieces could add up to anything
        most_inline = self.most_segment if is_small else 1 << 16
        workspace = Workspace(
            self.budget, self.scratch.folder, most_inline, False, self.progress.advance
        )
        return (function(workspace, work) for work in works)

    def stop(self) -> None:
        if self._pool:
            self._pool.stop()
            self._pool = None
