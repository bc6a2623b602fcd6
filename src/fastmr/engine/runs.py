"""Runs as tasks hand them on: where each is held, and the key ranges that several make."""

import mmap
from abc import ABC, abstractmethod
from typing import NamedTuple

from .._kernels.runs.merge import Merger
from .._kernels.runs.run import Run, RunWriter
from ..storage.writing import discard
lazy from .._kernels.aliases import Data
lazy from .._kernels.count.totals import Totals

SAMPLE_STRIDE = 1 << 17  # bytes of a run for each sample
MIN_SAMPLES = 32


class Holder(ABC):
    """Where the bytes of a run are."""

    temp_file: str | None = None  # in the job's temporary folder

    @abstractmethod
    def fetch(self) -> Data: ...

    def open(self) -> Run:
        return Run(self.fetch())

    def discard(self) -> None:
        """Free a run that is used up, before its job ends."""
        if self.temp_file:
            discard(self.temp_file)


class InMemory(Holder):
    def __init__(self, data: Data) -> None:
        self.data = data

    def fetch(self) -> Data:
        return self.data

    def __sizeof__(self) -> int:
        return len(self.data)


class InFile(Holder):
    temp_file: str

    def __init__(self, path: str) -> None:
        self.temp_file = path

    def fetch(self) -> Data:
        with open(self.temp_file, "rb", buffering=0) as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class StoredRun(NamedTuple):
    """A run's holder, and what the caller needs to know of the run without opening it."""

    holder: Holder
    n_records: int
    size: int
    total: int  # of its counts
    holds_buckets: bool
    samples: list[bytes]  # keys that cut it into equal parts
    low: bytes = b""  # no key is below this
    high: bytes | None = None  # and all are below this

    @classmethod
    def of(cls, holder: Holder) -> StoredRun:
        run = holder.open()
        samples = run.samples(min(run.n_records, MIN_SAMPLES) + run.size // SAMPLE_STRIDE)
        return cls(holder, run.n_records, run.size, run.total, run.holds_buckets, samples)

    def bounded(self) -> StoredRun:
        """Return it with its true bounds, for a sorted run that may have only some of the keys."""
        last = self.holder.open().last_key()
        return self if last is None else self._replace(low=self.samples[0], high=last + b"\0")

    def overlaps(self, low: bytes, high: bytes | None) -> bool:
        return (high is None or self.low < high) and (self.high is None or low < self.high)

    def key_range(self) -> KeyRange:
        return KeyRange([self.holder], self.size, self.low, self.high, is_reduced=True)


class Reduced(NamedTuple):
    """What reducing a key range found."""

    n_groups: int  # distinct keys
    n_kept: int  # those with a high enough count


class KeyRange(NamedTuple):
    """The records of some runs from `low` up to `high`. A task reduces and uses it in one pass."""

    holders: list[Holder]
    size: int  # about
    low: bytes = b""
    high: bytes | None = None
    is_reduced: bool = False  # then it is all of one run, which need not be sorted
    holds_buckets: bool = False
    min_count: int = 0  # these two say which keys may be left out of buckets
    top: int = 0  # unless it is 0, only this many of the commonest keys are needed

    def __str__(self) -> str:
        return f"the keys from {self.low[:40]!r}"

    def merger(self) -> Merger:
        return Merger([holder.open() for holder in self.holders], self.low, self.high)

    def reduce_to(self, out: RunWriter) -> Reduced:
        """Write each key once, in order, with its counts added up and its payloads joined."""
        merger = self.merger()
        if not self.holds_buckets:
            merger.write_to(out, self.min_count)
            return Reduced(merger.n_groups, out.n_records)
        totals = Totals(min_count=self.min_count, top=self.top)
        totals.write_to(out, merger, self.low, self.high)
        return Reduced(totals.n_groups, totals.n_kept)

    def read(self) -> Run:
        if self.is_reduced:
            return self.holders[0].open()
        self.reduce_to(out := RunWriter())
        return Run(out.finish())
