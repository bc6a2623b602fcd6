"""What a task has to work with, wherever it runs."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import BinaryIO, NamedTuple

from .._kernels.runs.run import RunWriter
from ..storage.writing import naming_folder
from .runs import InFile, InMemory, StoredRun
from .scratch import new_path
lazy from .._kernels.aliases import Data

MAX_INLINE_BYTES = 1 << 16  # the usual value of `max_inline_bytes`


class Workspace(NamedTuple):
    budget: int  # bytes for its tables
    folder: Callable[[], str]  # for temporary files
    max_inline_bytes: int  # a run up to this size travels with the result, in memory
    may_map: bool  # whether a crash on a file that shrinks would be caught
    advance: Callable[[int], None]  # reports bytes read, and may raise to stop the task

    def write_run(self, fill: Callable[[RunWriter], object]) -> StoredRun:
        """Keep the run that `fill` writes."""
        return self._keep(lambda write: _filled(RunWriter(write, self.max_inline_bytes), fill))

    def keep_run(self, run: Data) -> StoredRun:
        return self._keep(lambda _: run)

    def _keep(self, produce: Callable[[Callable[[Data], None]], Data]) -> StoredRun:
        """Keep a run, of which `produce(write)` may write the start, and returns the rest."""
        file: BinaryIO | None = None

        def write(data: Data) -> None:
            nonlocal file
            with naming_folder(self.folder()):
                file = file or stack.enter_context(open(new_path(self.folder()), "xb", 0))  # noqa: SIM115
                view = memoryview(data)
                while view:
                    view = view[os.write(file.fileno(), view) :]

        with ExitStack() as stack:
            rest = produce(write)
            if file or len(rest) > self.max_inline_bytes:
                write(rest)
        return StoredRun.of(InFile(file.name) if file else InMemory(rest))


def _filled(out: RunWriter, fill: Callable[[RunWriter], object]) -> Data:
    fill(out)
    return out.finish()
