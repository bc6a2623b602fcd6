"""The options that every job has for how, and not what, it computes."""

import os
from typing import Any

from ..errors import OptionError, whole_number
from ..storage.base import not_found
from . import machine

MIN_BUDGET = 16 << 20  # of one worker
MAX_BUDGET = 16 << 30  # the kernels address 32 GiB of keys
BUFFERS = 4 << 20  # of each worker's share, for reading and writing
UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


def parse_size(option: str, size: int | str) -> int:
    """Return bytes, from a number or from text such as "512M" or "1.5GB"."""
    if not isinstance(size, str):
        return whole_number(option, size)
    text = size.strip().upper().removesuffix("IB").removesuffix("B")
    unit = text[-1:] if text[-1:] in UNITS else ""
    try:
        n_bytes = int(float(text.removesuffix(unit)) * UNITS[unit])
    except ValueError, OverflowError:
        raise OptionError(f"`{option}` must be a size such as 512M or 4G, not {size!r}") from None
    return whole_number(option, n_bytes)


class Resources:
    def __init__(
        self,
        *,
        workers: int | None = None,
        memory: int | str | None = None,
        chunk_size: int | str | None = None,
        temp_dir: str | os.PathLike[str] | None = None,
        cluster: Any = None,
        progress: bool | None = None,
    ) -> None:
        self.memory = None if memory is None else parse_size("memory", memory)
        self.chunk_size = None if chunk_size is None else parse_size("chunk_size", chunk_size)
        self.temp_dir = None if temp_dir is None else os.path.abspath(temp_dir)
        self.cluster, self.progress = cluster, progress
        # Whoever sets these wants workers, even where the caller alone would be quicker.
        self.asks_for_workers = bool(workers) or chunk_size is not None

        total = self.memory or max(machine.memory_size() // 2, MIN_BUDGET)
        if workers is None:
            self.workers = max(1, min(machine.n_cpus(), total // MIN_BUDGET))
        elif cluster is not None:
            raise OptionError("`workers` cannot be used with `cluster`, which has its own")
        else:
            self.workers = whole_number("workers", workers, least=0)
        minimum = MIN_BUDGET * max(self.workers, 1)
        if total < minimum:
            raise OptionError(
                f"`memory` must be at least {minimum >> 20}M: {MIN_BUDGET >> 20}M for each worker"
            )
        self.budget = budget_from(total, max(self.workers, 1))
        if self.temp_dir and cluster is None and not os.path.isdir(self.temp_dir):
            raise not_found(self.temp_dir, "there is no such folder for temporary files")


def budget_from(memory: int, n_workers: int) -> int:
    """Return the bytes that one task's tables may take."""
    return min(max(memory // n_workers, MIN_BUDGET), MAX_BUDGET) - BUFFERS
