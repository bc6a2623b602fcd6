"""What every engine does."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Protocol, Self

from .progress import Progress
from .resources import Resources
from .runs import StoredRun
from .scratch import Scratch
from .workspace import Workspace

MAX_BATCH_BYTES = 128 << 20


class Work(Protocol):
    """A task's argument. Its `str` names it in messages."""

    @property
    def size(self) -> int: ...


class Batch[W: Work](list[W]):
    """Works that one task takes together."""

    number = 0  # of the task among those of its phase, which `run_each` gives it

    @property
    def size(self) -> int:
        return sum(work.size for work in self)

    def __str__(self) -> str:
        more = f" and {len(self) - 1:,} more" if len(self) > 1 else ""
        return f"{self[0]}{more}" if self else "an empty input"


class Tagged[W: Work, T]:
    """A task's argument: some work, and a tag with whatever else the task has to know."""

    def __init__(self, work: W, tag: T) -> None:
        self.work, self.tag = work, tag

    @property
    def size(self) -> int:
        return self.work.size

    def __str__(self) -> str:
        return str(self.work)


class Engine(ABC):
    """Lives for one job. A task is `function(workspace, work)`: picklable, and safe to repeat."""

    n_workers: int
    budget: int  # the bytes of memory that one task may use
    shares_files: bool  # whether tasks can see the caller's temporary folder
    is_in_pool = False  # whether its workers come from `fastmr.pool()`
    min_task_bytes: int  # of plain counting, that are worth a task of their own
    max_task_bytes: int  # of input, so that running a task again does not cost too much
    max_range_bytes: int  # of a key range, which a task may hold in memory

    def __init__(self, resources: Resources, *, needs_workers: bool) -> None:
        self.resources, self.needs_workers = resources, needs_workers
        self.scratch = Scratch(resources.temp_dir)
        self.progress = Progress(resources.progress)
        self._kept: set[str] = set()
        self._task_numbers = count()

    def begin_phase(self, name: str, n_bytes: int | None) -> None:
        """Start the progress bar and the numbering of tasks again."""
        self.progress.begin(name, n_bytes)
        self._task_numbers = count()

    @abstractmethod
    def run[W: Work, R](
        self, function: Callable[[Workspace, W], R], works: Iterable[W], cost: float = 1
    ) -> Iterator[R]:
        """Yield the result of each work in order, with only a few computed ahead.

        `cost` is what a byte of the works takes, as in costs.py.
        """

    def run_each[W: Work, R](
        self, function: Callable[[Workspace, W], R], works: Iterable[W], cost: float = 1
    ) -> Iterator[tuple[W, R]]:
        """Do as `run` does, and yield each work with its result."""
        started: deque[W] = deque()

        def starting() -> Iterator[W]:
            for work in works:
                if isinstance(work, Batch):
                    work.number = next(self._task_numbers)
                started.append(work)
                yield work

        return ((started.popleft(), result) for result in self.run(function, starting(), cost))

    def run_in_batches[W: Work, R](
        self, function: Callable[[Workspace, Iterable[W]], R], works: Iterable[W], cost: float
    ) -> Iterator[tuple[Batch[W], R]]:
        """Run a stream of small works, neighbours together, and yield each batch with its result.

        Batches start small, so that work starts soon, and grow, since each task has its own cost.
        """

        def batches() -> Iterator[Batch[W]]:
            batch: Batch[W] = Batch()
            size = n_before = 0
            for work in works:
                batch.append(work)
                size += work.size
                wanted = max(self.min_task_bytes / cost, 2 * n_before / self.n_workers)
                if size >= min(wanted, MAX_BATCH_BYTES, self.max_task_bytes):
                    yield batch
                    batch, size, n_before = Batch(), 0, n_before + size
            if batch:
                yield batch

        return self.run_each(function, batches(), cost)

    def fold[W: Work, R](
        self, function: Callable[[Workspace, Iterable[W]], R], works: Iterable[W], cost: float
    ) -> Iterator[tuple[Batch[W], R]]:
        """Do as `run_in_batches` does, for works whose order and grouping do not matter.

        An engine may then go on adding works to a running task, whose table thus serves many.
        """
        return self.run_in_batches(function, works, cost)

    def keep(self, runs: Iterable[StoredRun]) -> object:
        """Let runs outlive the engine, for as long as the object returned lives."""
        self._kept |= {run.holder.temp_file for run in runs if run.holder.temp_file}
        return self.scratch

    @abstractmethod
    def stop(self) -> None:
        """End whatever is still running."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self.progress.finish()
            self.stop()
        finally:
            self.scratch.keep_only(self._kept)
            self.progress.close()
