"""The engine of one machine: small work in the caller, and the rest in worker processes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from . import machine
from .base import Engine, R, W
from .resources import Resources
from .workspace import Workspace

if TYPE_CHECKING:
    from .pool import Pool
    from .threads import Threads

# The plain counting that the caller gets through while these would be starting.
THREAD_BYTES = 1 << 20
FORK_BYTES = 12 << 20
SPAWN_BYTES = 128 << 20
THREAD_TASK = 4 << 20


class LocalEngine(Engine):
    shares_files = True
    max_task_bytes = 2 << 30

    def __init__(self, resources: Resources, user_code: bool) -> None:
        super().__init__(resources)
        self.n_workers, self.budget = max(resources.workers, 1), resources.budget
        self.max_range_bytes = min(self.budget // 8, 16 << 20)
        self.min_task_bytes = FORK_BYTES if machine.is_single_threaded() else THREAD_TASK
        self._user_code = user_code
        self._pool: Pool | None = None
        self._threads: Threads | None = None

    def run(
        self, function: Callable[[Workspace, W], R], works: Iterable[W], cost: float = 1
    ) -> Iterator[R]:
        rest = iter(works)
        if not self.resources.workers:
            return map(partial(function, self._workspace()), rest)
        first: list[W] = []
        size = 0.0
        while not self._needs_workers(size):
            if (work := next(rest, None)) is None:
                return self._run_here(function, first, size)
            first.append(work)
            size += work.size * cost
        if self._pool is None:
            from .pool import Pool

            self._pool = Pool(
                self.n_workers, self.budget, self.scratch.folder(), self._user_code, self.progress
            )
        return self._pool.run(function, chain(first, rest))

    def attend(self) -> bool:
        if self._pool:
            self._pool.attend(0)
        return self._pool is not None

    def _needs_workers(self, size: float) -> bool:
        if self._user_code or self.resources.insists_on_workers:
            return True
        if self._pool:
            return size > FORK_BYTES / 4
        return size > FORK_BYTES and (size > SPAWN_BYTES or machine.is_single_threaded())

    def _run_here(
        self, function: Callable[[Workspace, W], R], works: list[W], size: float
    ) -> Iterator[R]:
        """A caller that has no threads gets none, so that it can still fork."""
        if len(works) > 1 and size >= THREAD_BYTES and not machine.is_single_threaded():
            with suppress(RuntimeError):  # there are no more threads once Python is shutting down
                from .threads import Threads

                self._threads = self._threads or Threads(self.n_workers, self._workspace())
                return self._threads.run(function, works)
        return map(partial(function, self._workspace()), works)

    def _workspace(self) -> Workspace:
        is_small = bool(self.resources.workers)  # else the pieces could add up to anything
        max_inline_bytes = self.max_range_bytes if is_small else 1 << 16
        return Workspace(
            self.budget, self.scratch.folder, max_inline_bytes, False, self.progress.advance
        )

    def stop(self) -> None:
        for runner in (self._pool, self._threads):
            if runner:
                runner.stop()
        self._pool = self._threads = None
