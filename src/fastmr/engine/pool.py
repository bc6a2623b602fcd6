"""`pool()`: keeps worker processes between jobs."""

import os
from _thread import allocate_lock  # every job imports this file, and `threading` is slow to load
from collections.abc import Iterator
from contextlib import contextmanager

lazy from .process import Process

GRACE = 2.0  # seconds for user code to finish up, as by closing its files


class Pool:
    """Holds the workers that have no job, while any block of `pool()` is open in any thread."""

    def __init__(self) -> None:
        self._idle: list[Process] = []
        self._n_blocks = 0
        self._lock = allocate_lock()

    @property
    def is_open(self) -> bool:
        return self._n_blocks > 0

    def open(self) -> None:
        with self._lock:
            self._n_blocks += 1

    def close(self) -> None:
        with self._lock:
            self._n_blocks -= 1
        self.keep([])

    def lend(self) -> Process | None:
        """Take out a worker that is still alive, if there is one."""
        with self._lock:
            while self._idle:
                if not (process := self._idle.pop()).has_ended():
                    return process
                process.end()
        return None

    def keep(self, processes: list[Process]) -> None:
        """Take in workers whose job is over, or end them all if no block is open."""
        with self._lock:
            self._idle += processes
            if not self.is_open:
                ending, self._idle = self._idle, []
                dismiss(ending)


def dismiss(processes: list[Process]) -> None:
    """Let idle workers exit as a program does, and kill any that is slow to."""
    try:
        for process in processes:
            process.tell(None)
        for process in processes:
            process.wait(GRACE)
    finally:
        for process in processes:
            process.end()


_pools: dict[int, Pool] = {}  # by process id, since a forked child must not use its parent's


def current_pool() -> Pool:
    return _pools.setdefault(os.getpid(), Pool())


@contextmanager
def pool() -> Iterator[None]:
    """Keep worker processes alive between the jobs in this block, for iterative work.

    Each job still has fresh copies of its functions and their globals, and runs its `setup`.

    >>> with fastmr.pool():
    ...     result = fastmr.map_reduce(fastmr.texts(["1"]), lambda line: [("n", int(line))])
    ...     for _ in range(10):
    ...         result = fastmr.map_reduce(result, lambda pair: [("n", 2 * pair[1])])
    >>> list(result)
    [('n', 1024)]
    """
    (workers := current_pool()).open()
    try:
        yield
    finally:
        workers.close()
