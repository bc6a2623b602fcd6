"""Shares out work on data that is in the caller, and would cost more to send than to process."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

W = TypeVar("W")
R = TypeVar("R")

FIRST_TASK = 1 << 19  # bytes of text
MAX_TASK = 8 << 20


def task_size(n_before: int, n_threads: int) -> int:
    """Return how much text the next task takes. A large one has fewer new terms for each byte."""
    return min(max(FIRST_TASK, n_before // n_threads), MAX_TASK)


def in_threads(function: Callable[[W], R], works: Iterable[W], n_threads: int) -> Iterator[R]:
    """Yield the result of each work in order, and take only a few works ahead."""
    rest = iter(works)
    first = list(islice(rest, 2))
    if len(first) < 2 or n_threads < 2:
        yield from map(function, chain(first, rest))
        return
    running: deque[Future[R]] = deque()
    with ThreadPoolExecutor(n_threads) as executor:
        for work in chain(first, rest):
            running.append(executor.submit(function, work))
            if len(running) > 2 * n_threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
