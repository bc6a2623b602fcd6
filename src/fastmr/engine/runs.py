"""Runs as tasks hand them on: a piece is one run, and a key range is a key range of several."""

from __future__ import annotations

import mmap
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from .._kernels.runs.merge import Merger
from .._kernels.runs.run import Run, RunWriter

if TYPE_CHECKING:
    from .._kernels.core.memory import Data

SAMPLE_STRIDE = 1 << 17
MIN_SAMPLES = 32


class Elsewhere(ABC):
    """A run that stays on a cluster until it is asked for."""

    @abstractmethod
    def fetch(self) -> Data: ...


Held: TypeAlias = "Data | str | Elsewhere"  # a str is the path of a temporary file


def open_run(held: Held) -> Run:
    if isinstance(held, Elsewhere):
        return Run(held.fetch())
    if isinstance(held, str):
        with open(held, "rb", buffering=0) as file:
            return Run(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return Run(held)


class StoredRun(NamedTuple):
    held: Held
    n_records: int
    size: int
    total: int  # of its counts
    samples: list[bytes]  # keys that cut it into equal parts
    low: bytes = b""  # no key is below this
    high: bytes | None = None  # and all are below this

    @classmethod
    def holding(cls, held: Held) -> StoredRun:
        run = open_run(held)
        samples = run.samples(min(run.n_records, MIN_SAMPLES) + run.size // SAMPLE_STRIDE)
        return cls(held, run.n_records, run.size, run.total, samples)

    def bounded(self) -> StoredRun:
        """For a sorted run that may have only a stretch of the keys."""
        last = open_run(self.held).last_key()
        return self if last is None else self._replace(low=self.samples[0], high=last + b"\0")

    def overlaps(self, low: bytes, high: bytes | None) -> bool:
        return (high is None or self.low < high) and (self.high is None or low < self.high)

    def key_range(self) -> KeyRange:
        return KeyRange([self.held], self.size, self.low, self.high, is_merged=True)


class KeyRange(NamedTuple):
    """It is merged as it is read, so a task can merge and use it in one pass."""

    runs: list[Held]
    size: int  # about
    low: bytes = b""
    high: bytes | None = None
    min_count: int = 0
    is_merged: bool = False  # then it is all of one run, which need not be sorted

    def __str__(self) -> str:
        return f"the keys from {self.low[:40]!r}"

    def merger(self) -> Merger:
        return Merger([open_run(held) for held in self.runs], self.low, self.high)

    def read(self) -> Run:
        if self.is_merged:
            return open_run(self.runs[0])
        self.merger().write_to(out := RunWriter(), self.min_count)
        return Run(out.finish())


class Stretch:
    """Neighbouring key ranges, for one task. Numbers rise in key order."""

    def __init__(self, number: int, key_ranges: list[KeyRange]) -> None:
        self.number, self.key_ranges = number, key_ranges

    @property
    def size(self) -> int:
        return sum(key_range.size for key_range in self.key_ranges)

    def __str__(self) -> str:
        return f"stretch {self.number} of the keys"
