"""Pickles a task's work and its result without their runs, which stay on the workers."""

import io
import os
import pickle
from collections.abc import Callable
from typing import Any

from ..._kernels.runs.run import RunWriter
from ..runs import Holder, InMemory, KeyRange, StoredRun
from .run_files import Bounds, Limits, cut_out, joined, part_of
lazy from ..._kernels.aliases import Data

type Outcome = tuple[bytes, list[Holder]]  # a task's pickled result, and the runs left out of it


class OnCluster(Holder):
    """A run that is part of a task's outcome, as the client sees it."""

    def __init__(self, outcome: Any, index: int, size: int) -> None:
        self.outcome, self.index, self.size = outcome, index, size

    def fetch(self) -> Data:
        run: Data = beside(self.outcome, _whole_run, self.index).result()
        return run

    def __reduce__(self) -> tuple[Any, ...]:
        return InMemory, (bytes(self.fetch()),)


def beside(outcome: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    """Submit a task that should run where an outcome is, since moving that would move its runs.

    No idle worker steals a task of this name, nor is it given one that is alone in its group.
    """
    key = f"split-shuffle-{os.urandom(16).hex()}", 0
    return outcome.client.submit(function, outcome, *arguments, key=key)


class WorkPickler(pickle.Pickler):
    """Leaves out the runs of key ranges, and lists the futures that will supply their parts."""

    def __init__(self, file: io.BytesIO, client: Any, limits: Limits) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.client, self.limits = client, limits
        self.needs: list[Any] = []

    def persistent_id(self, thing: Any) -> Any:
        if not isinstance(thing, KeyRange):
            return None
        places = []  # of each run's parts in `needs`
        for run in thing.holders:
            first = len(self.needs)
            self.needs += self._parts(run, thing)
            places.append(slice(first, len(self.needs)))
        return places, *thing[1:]

    def _parts(self, run: Holder, key_range: KeyRange) -> list[Any]:
        bounds = None if key_range.is_reduced else (key_range.low, key_range.high)
        if isinstance(run, OnCluster) and run.outcome.client is self.client:
            records = beside(run.outcome, _cut_out, run.index, bounds, self.limits)
            # Only the values of one key can make a key range this large.
            n_parts = 1 + min(run.size, key_range.size) // (self.limits.budget // 4)
            if n_parts == 1:
                return [records]
            return [beside(records, part_of, number, n_parts) for number in range(n_parts)]
        if bounds is None:
            return [InMemory(bytes(run.fetch()))]
        run.open().copy_to(out := RunWriter(), *bounds)
        return [InMemory(bytes(out.finish()))]


class WorkUnpickler(pickle.Unpickler):
    """Puts back the runs that `WorkPickler` left out."""

    def __init__(self, file: io.BytesIO, parts: tuple[Holder, ...], limits: Limits) -> None:
        super().__init__(file)
        self.parts, self.limits = parts, limits

    def persistent_load(self, place: Any) -> KeyRange:
        return KeyRange([joined(self.parts[at], self.limits) for at in place[0]], *place[1:])


class ResultPickler(pickle.Pickler):
    """Leaves out the contents of stored runs, and lists them."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.runs: list[Holder] = []

    def persistent_id(self, thing: Any) -> Any:
        if not isinstance(thing, StoredRun):
            return None
        self.runs.append(thing.holder)
        return len(self.runs) - 1, *thing[1:]


class ResultUnpickler(pickle.Unpickler):
    """Puts a handle in the place of each run that `ResultPickler` left out."""

    def __init__(self, file: io.BytesIO, outcome: Any) -> None:
        super().__init__(file)
        self.outcome = outcome

    def persistent_load(self, place: Any) -> StoredRun:
        index, n_records, size, *rest = place
        return StoredRun(OnCluster(self.outcome, index, size), n_records, size, *rest)


def _whole_run(outcome: Outcome, index: int) -> Data:
    return memoryview(outcome[1][index].fetch())  # which Dask sends without a copy


def _cut_out(outcome: Outcome, index: int, bounds: Bounds, limits: Limits) -> Holder:
    return cut_out(outcome[1][index], bounds, limits)
