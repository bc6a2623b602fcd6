"""Runs as a Dask worker holds them: in files, which move between workers in bounded parts.

Dask keeps a task's result in memory, and loads all of a task's inputs before it starts. So results
and inputs are handles to files, and a file is removed when Dask drops its handle.
"""

import mmap
import os
from collections.abc import Iterable, Sequence
from pickle import PickleBuffer
from typing import Any, NamedTuple

from ... import extras
from ...storage.writing import naming_folder
from ..runs import Holder, InMemory
from ..scratch import Scratch, new_path
from ..workspace import Workspace
lazy from ..._kernels.aliases import Data

type Bounds = tuple[bytes, bytes | None] | None  # of a key range, or None for all of a run


class Limits(NamedTuple):
    """What a job's tasks may use on a worker."""

    budget: int
    temp_dir: str | None

    def scratch(self) -> Scratch:
        """Return a new temporary folder, by default in the one that Dask clears for the worker."""
        return Scratch(self.temp_dir or extras.need("distributed").get_worker().local_directory)


class RunFile(Holder):
    """Bytes in a worker's temporary file. If Dask moves them, they go to a file again."""

    def __init__(self, path: str, span: range, scratch: Scratch, temp_dir: str | None) -> None:
        self.path, self.span = path, span
        self.scratch = scratch  # the file lasts as long as this does
        self.temp_dir = temp_dir

    @classmethod
    def whole(cls, path: str, scratch: Scratch, temp_dir: str | None) -> RunFile:
        return cls(path, range(os.path.getsize(path)), scratch, temp_dir)

    @classmethod
    def written(cls, chunks: Iterable[Data], temp_dir: str | None) -> RunFile:
        scratch = Scratch(temp_dir)
        with naming_folder(scratch.folder()), open(new_path(scratch.folder()), "xb") as file:
            file.writelines(chunks)
        return cls.whole(file.name, scratch, temp_dir)

    def fetch(self) -> memoryview:
        with open(self.path, "rb", buffering=0) as file:
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return memoryview(mapping)[self.span.start : self.span.stop]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.written, ([PickleBuffer(self.fetch())], self.temp_dir)


class _Moving(RunFile):
    """Bytes that are meant to move. Dask limits how many it moves at once by their sizes."""

    def __sizeof__(self) -> int:
        return len(self.span)


def cut_out(run: Holder, bounds: Bounds, limits: Limits) -> Holder:
    """Return a run's records between two keys: in memory if they are few, or else in a file."""
    if bounds is None:
        return part_of(run, 0, n_parts=1)
    scratch = limits.scratch()
    workspace = Workspace(
        limits.budget,
        scratch.folder,
        max_inline_bytes=limits.budget // 64,  # a key range can have dozens of runs
        may_map=False,
        advance=lambda n_bytes: None,
    )
    cut = workspace.write_run(lambda out: run.open().copy_to(out, *bounds)).holder
    return _Moving.whole(cut.temp_file, scratch, limits.temp_dir) if cut.temp_file else cut


def part_of(run: Holder, number: int, n_parts: int) -> Holder:
    """Return one of the equal parts of a run that is too large to move at once."""
    data = memoryview(run.fetch())
    start, end = len(data) * number // n_parts, len(data) * (number + 1) // n_parts
    if isinstance(run, RunFile):
        return _Moving(run.path, run.span[start:end], run.scratch, run.temp_dir)
    return InMemory(bytes(data[start:end]))


def joined(parts: Sequence[Holder], limits: Limits) -> Holder:
    """Return the run that was sent in these parts."""
    if len(parts) == 1:
        return parts[0]
    return RunFile.written((part.fetch() for part in parts), limits.temp_dir)
