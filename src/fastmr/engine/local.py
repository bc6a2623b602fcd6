"""The engine of one machine: small work in the caller, and the rest in worker processes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain

from . import costs, machine
from .base import Batch, Engine, Work
from .costs import Runner, choose_runner
from .pool import current_pool
from .resources import Resources
from .workspace import MAX_INLINE_BYTES, Workspace
lazy from .crew import Crew
lazy from .sending import Sender
lazy from .threads import Threads
lazy from .worker import Settings

IN_WORKERS = (Runner.FORKED, Runner.FRESH)


class LocalEngine(Engine):
    shares_files = True
    max_task_bytes = 2 << 30

    def __init__(self, resources: Resources, *, needs_workers: bool, has_user_code: bool) -> None:
        super().__init__(resources, needs_workers=needs_workers)
        self.n_workers, self.budget = max(resources.workers, 1), resources.budget
        self.max_range_bytes = min(self.budget // 8, 16 << 20)
        self.min_task_bytes = costs.THREAD_TASK if machine.has_threads() else costs.WORKER_TASK
        self._has_user_code = has_user_code
        self.is_in_pool = current_pool().is_open
        self._crew: Crew | None = None
        self._threads: Threads | None = None

    def run[W: Work, R](
        self, function: Callable[[Workspace, W], R], works: Iterable[W], cost: float = 1
    ) -> Iterator[R]:
        runner, works = self._choose_runner(works, cost)
        if runner in IN_WORKERS:
            return self._workers().run(function, works)
        if runner is Runner.THREADS:
            with suppress(RuntimeError):  # there are no more threads once Python is shutting down
                self._threads = self._threads or Threads(self.n_workers, self._workspace())
                return self._threads.run(function, works)
        return map(partial(function, self._workspace()), works)

    def fold[W: Work, R](
        self, function: Callable[[Workspace, Iterable[W]], R], works: Iterable[W], cost: float
    ) -> Iterator[tuple[Batch[W], R]]:
        runner, works = self._choose_runner(works, cost)
        if runner in IN_WORKERS:
            return self._workers().fold(function, works)
        return super().fold(function, works, cost)

    def stop(self) -> None:
        for runner in (self._crew, self._threads):
            if runner:
                runner.stop()
        self._crew = self._threads = None

    def _choose_runner[W: Work](
        self, works: Iterable[W], cost: float
    ) -> tuple[Runner, Iterable[W]]:
        """Look ahead until the works end or are worth workers. Returns all the works too."""
        rest, seen, size = iter(works), list[W](), 0
        has_threads = machine.has_threads()
        while (runner := self._runner_for(size * cost, len(seen), has_threads)) not in IN_WORKERS:
            if not self.resources.workers:
                break
            if (work := next(rest, None)) is None:
                return runner, seen
            seen.append(work)
            size += work.size
        return runner, chain(seen, rest)

    def _runner_for(self, work: float, n_tasks: int, has_threads: bool) -> Runner:
        return choose_runner(
            work,
            n_tasks=n_tasks,
            may_use_workers=self.resources.workers > 0,
            needs_workers=self.needs_workers,
            has_user_code=self._has_user_code,
            has_workers=self.is_in_pool or self._crew is not None,
            has_threads=has_threads,
        )

    def _workers(self) -> Crew:
        if self._crew is None:

            def may_fork() -> bool:  # asked for each worker, since a thread may have started
                runner = self._runner_for(float("inf"), 0, machine.has_threads())
                return runner is Runner.FORKED and not self.is_in_pool  # user code may come next

            # A pool's jobs may be so small that the folder is best left to a worker that needs it.
            folder = self.scratch.path() if self.is_in_pool else self.scratch.folder()
            settings = Settings.of_caller(self.budget, folder, is_in_pool=self.is_in_pool)
            self._crew = Crew(
                self.n_workers,
                settings,
                self.progress,
                pool=current_pool() if self.is_in_pool else None,
                may_fork=may_fork,
                has_user_code=self._has_user_code,
                dumps=Sender(self._workspace()).dumps,
            )
        return self._crew

    def _workspace(self) -> Workspace:
        is_small = self.resources.workers > 0  # else the runs could add up to anything
        return Workspace(
            budget=self.budget,
            folder=self.scratch.folder,
            max_inline_bytes=self.max_range_bytes if is_small else MAX_INLINE_BYTES,
            may_map=False,
            advance=self.progress.advance,
        )
