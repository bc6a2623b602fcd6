"""Runs a few short tasks in threads of the caller, since the kernels release the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from threading import Lock
from typing import Any

from .workspace import Workspace


class Threads:
    def __init__(self, n_threads: int, workspace: Workspace) -> None:
        self._executor = ThreadPoolExecutor(n_threads)
        self._workspace = workspace
        self._lock = Lock()
        self._is_stopped = False

    def run(self, function: Callable[..., Any], works: Iterable[Any]) -> Iterator[Any]:
        shared = self._workspace._replace(folder=self._folder, advance=self._advance)
        return self._executor.map(partial(function, shared), works)

    def stop(self) -> None:
        self._is_stopped = True
        self._executor.shutdown(cancel_futures=True)

    def _folder(self) -> str:
        with self._lock:
            return self._workspace.folder()

    def _advance(self, n_bytes: int) -> None:
        if self._is_stopped:
            raise CancelledError
        with self._lock:
            self._workspace.advance(n_bytes)
