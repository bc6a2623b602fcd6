"""Cuts sources into splits, and shares these among tasks."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple
lazy from heapq import heapreplace

from ..errors import LineFault
from ..storage import store_for
from ..storage.compression import HEAD_SIZE, refuse_packed
from .options import InputFormat
from .reader import Split
from .splits import FileRange, WholeFile
lazy from .portions import Head, Share

MAX_SHARED_BYTES = 1 << 20  # of a split that several tasks each read, to take some of its records


class SplitPolicy(NamedTuple):
    """How a job wants its input."""

    min_task_bytes: int
    max_task_bytes: int
    max_split_bytes: int
    tasks_per_worker: int
    is_ordered: bool  # whether each task must take the next part of the input, with true offsets


class Stage(NamedTuple):
    """Tasks that are known ahead, and then streams, which the caller shares out as it reads."""

    tasks: list[list[Split]]
    streams: list[Split]


class Planner(NamedTuple):
    input_format: InputFormat
    policy: SplitPolicy
    n_workers: int
    chunk_size: int | None  # the user's own size for a split
    may_spool_files: bool  # whether the caller may unpack a large file for the workers
    has_slow_records: bool = False  # so that even a few are worth sharing among the workers

    @property
    def min_task_bytes(self) -> int:
        if self.has_slow_records:
            return 1
        return min(self.chunk_size or self.policy.min_task_bytes, self.policy.min_task_bytes)

    def stages(self, splits: Sequence[Split]) -> list[Stage]:
        """Plan the reading of whole files and streams. The stages keep the input's order."""
        if self.input_format.limit is not None:
            return [Stage([], [Head(splits, self.input_format.limit)])]
        return self._stages(splits)

    def _stages(self, splits: Sequence[Split]) -> list[Stage]:
        total = sum(split.size for split in splits if split.size > 0)
        n_tasks = self.n_workers * self.policy.tasks_per_worker
        n_tasks *= _ceiling(total, n_tasks * self.policy.max_task_bytes) or 1
        min_size = self.min_task_bytes
        task_size = max(_ceiling(total, n_tasks), min_size)
        groups: list[tuple[list[Split], list[Split]]] = [([], [])]
        for split in splits:
            parts = [split]
            if split.size > min_size and self.is_splittable(split):
                parts = self.ranges(split, range(0, split.size, self._split_size(split, task_size)))
            elif self.has_slow_records and task_size < split.size <= MAX_SHARED_BYTES:
                n = _ceiling(split.size, task_size)
                parts = [Share(split, number, n) for number in range(n)]
            elif split.size < 0 or (split.size > min_size and self._would_hold_up(split, total)):
                groups[-1][1].append(split)
                continue
            if groups[-1][1] and self.policy.is_ordered:
                groups.append(([], []))
            groups[-1][0].extend(parts)
        return [Stage(self._shares(parts, task_size), streams) for parts, streams in groups]

    def is_splittable(self, split: Split) -> bool:
        """Say whether a task can begin reading it in the middle."""
        input_format, decoding = self.input_format, self.input_format.decoding
        if not isinstance(split, WholeFile) or split.compression or split.size < 0:
            return False
        file_format = input_format.format_of(split.name)
        if file_format in ("csv", "tsv") or input_format.records == "file":
            return False
        if decoding.is_utf8 or file_format == "parquet":
            return True
        is_by_line = file_format == "jsonl" or input_format.reads_lines
        return decoding.is_splittable and is_by_line and not self.policy.is_ordered

    def tasks_of_short(self, parts: Iterator[Split]) -> tuple[list[list[Split]], Iterator[Split]]:
        """Plan the parts of a stream like files, if it turns out short; or else return them all."""
        first: list[Split] = []
        size = 0
        while self.has_slow_records and size <= MAX_SHARED_BYTES:
            if (part := next(parts, None)) is None:
                return self._stages(first)[0].tasks, parts
            first.append(part)
            size += part.size
        return [], chain(first, parts)

    def ranges(self, split: Split, starts: Sequence[int]) -> list[Split]:
        """Cut a plain file at these offsets."""
        assert isinstance(split, WholeFile)
        file = split.file
        if len(starts) < 2:
            return [split]
        if self.input_format.format_of(file.name) != "parquet":
            head = store_for(file.path).read(file, 0, min(file.size, HEAD_SIZE), HEAD_SIZE, False)
            try:
                refuse_packed(file.name, b"".join(head))
            except LineFault as fault:
                raise fault.placed(file.name) from None
        bounds = zip(starts, [*starts[1:], file.size], strict=True)
        return [FileRange(file, split.source_index, start, end) for start, end in bounds]

    def _split_size(self, split: Split, task_size: int) -> int:
        if self.input_format.format_of(split.name) == "parquet":
            return task_size  # a range may have to decode rows that it then skips
        splits_per_task = _ceiling(task_size, self.policy.max_split_bytes)
        return self.chunk_size or _ceiling(task_size, splits_per_task)

    def _would_hold_up(self, split: Split, total: int) -> bool:
        """Say whether the other workers would stand idle if one had to take all of this file."""
        return (
            isinstance(split, WholeFile)
            and self.may_spool_files
            and split.size > 1.5 * total / self.n_workers
            and split.size > 2 * self.policy.min_task_bytes
        )

    def _shares(self, splits: list[Split], task_size: int) -> list[list[Split]]:
        """Make equal tasks: of neighbours if order matters, else of splits from all over."""
        total = sum(split.size for split in splits)
        n_tasks = min(_ceiling(total, task_size) or 1, len(splits))
        if n_tasks < 2:
            return [splits] * n_tasks
        tasks: list[list[Split]] = [[] for _ in range(n_tasks)]
        if self.policy.is_ordered:
            done = 0
            for split in splits:
                tasks[(done + split.size // 2) * n_tasks // (total + 1)].append(split)
                done += split.size
        else:
            loads = [(0, index) for index in range(n_tasks)]
            for split in sorted(splits, key=lambda split: -(split.size >> 20)):
                load, index = loads[0]
                tasks[index].append(split)
                heapreplace(loads, (load + split.size, index))
        return [task for task in tasks if task]


def _ceiling(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
