"""What every engine does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

from .progress import Progress
from .resources import Resources
from .runs import StoredRun
from .scratch import Scratch
from .workspace import Workspace


class Work(Protocol):
    @property
    def size(self) -> int: ...


W = TypeVar("W", bound=Work)
R = TypeVar("R")
E = TypeVar("E", bound="Engine")


class Engine(ABC):
    """Lives for one job. A task is `function(workspace, work)`: picklable, and safe to repeat."""

    n_workers: int
    budget: int  # of one task
    shares_files: bool  # whether tasks can see the caller's temporary folder
    min_task_bytes: int  # bytes of plain counting that are worth a task of their own
    max_task_bytes: int
    max_range_bytes: int

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self.scratch = Scratch(resources.temp_dir)
        self.progress = Progress(resources.progress)
        self._kept: set[str] = set()

    @abstractmethod
    def run(
        self, function: Callable[[Workspace, W], R], works: Iterable[W], cost: float = 1
    ) -> Iterator[R]:
        """The results in order, with only a few computed ahead.

        `cost` is the time that a byte takes, where plain counting is 1.
        """

    def attend(self) -> bool:
        """Keep tasks going while `run` waits for its next work.

        Returns whether they run beside the caller and share its files, so that they can be fed.
        """
        return False

    def keep(self, runs: Iterable[StoredRun]) -> Scratch:
        """Let runs outlive the engine, for as long as the object returned lives."""
        self._kept |= {run.held for run in runs if isinstance(run.held, str)}
        return self.scratch

    def stop(self) -> None:  # noqa: B027
        """End whatever is still running."""

    def __enter__(self: E) -> E:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.stop()
        finally:
            self.scratch.keep_only(self._kept)
            self.progress.close()
