"""Shares out work on data that is in the caller, and would cost more to send than to process."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice


def in_threads[W, R](function: Callable[[W], R], works: Iterable[W], n_threads: int) -> list[R]:
    """Return the result of each work in order, having taken only a few works ahead."""
    rest = iter(works)
    first = list(islice(rest, 2))
    if len(first) < 2 or n_threads < 2:
        return list(map(function, chain(first, rest)))
    futures: list[Future[R]] = []
    with ThreadPoolExecutor(n_threads) as executor:
        for work in chain(first, rest):
            futures.append(executor.submit(function, work))
            if len(futures) > 2 * n_threads:
                futures[-2 * n_threads - 1].result()
        return [future.result() for future in futures]
