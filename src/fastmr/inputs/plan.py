"""Cuts sources into splits and packs these into tasks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..errors import LineFault
from ..storage import LOCAL, store_for
from ..storage.compression import HEAD_SIZE, refuse_packed
from .reader import MapInput, Reader, Split
from .sources import Sources
from .splits import FileRange, WholeFile, format_of
from .spool import Spool, Spooler


class SplitPolicy(NamedTuple):
    """How a kind of job wants its input, in bytes."""

    min_task_bytes: int
    max_task_bytes: int
    tasks_per_worker: int
    max_split_bytes: int
    ordered: bool  # whether each task must take the next stretch of input, with true offsets
    feeds: bool = False  # whether starting a task costs so much that a stream should feed a few


class Planner:
    def __init__(
        self,
        policy: SplitPolicy,
        n_workers: int,
        chunk_size: int | None,
        reader: Reader,
        spool: Spool,
    ) -> None:
        self.policy, self.n_workers, self.chunk_size = policy, n_workers, chunk_size
        self.reader, self.spool = reader, spool

    def map_inputs(self, sources: Sources) -> Iterator[MapInput]:
        """Streams are read only as fast as the inputs are taken."""
        total = sum(split.size for split in sources.splits if split.size > 0)
        n_tasks = self.n_workers * self.policy.tasks_per_worker
        n_tasks *= -(-total // (n_tasks * self.policy.max_task_bytes)) or 1
        least = min(self.chunk_size or self.policy.min_task_bytes, self.policy.min_task_bytes)
        task_size = max(-(-total // n_tasks), least)
        waiting: list[Split] = []
        for split in sources.splits:
            if 0 <= split.size <= least:
                waiting.append(split)
            elif self.is_splittable(split):
                waiting += self.ranges(
                    split, range(0, split.size, self._split_size(split, task_size))
                )
            elif split.size < 0 or self._would_hold_up(split, total):
                yield from self._packed(waiting, task_size)
                waiting = []
                yield from self.spooled(split, least)
            else:
                waiting.append(split)
        yield from self._packed(waiting, task_size)

    def is_splittable(self, split: Split) -> bool:
        input_format = self.reader.input_format
        if not isinstance(split, WholeFile) or split.compression or split.size < 0:
            return False
        if self.policy.ordered:
            return input_format.decoding.is_utf8 and input_format.column is None
        return input_format.decoding.is_splittable and format_of(split.name, input_format) not in (
            "csv",
            "tsv",
        )

    def ranges(self, split: Split, starts: Sequence[int]) -> list[Split]:
        assert isinstance(split, WholeFile)
        file = split.file
        if len(starts) < 2:
            return [split]
        if format_of(file.name, self.reader.input_format) != "parquet":
            head = store_for(file.path).read(file, 0, min(file.size, HEAD_SIZE), HEAD_SIZE, False)
            try:
                refuse_packed(b"".join(head))
            except LineFault as fault:
                raise fault.placed(file.name) from None
        bounds = zip(starts, [*starts[1:], file.size], strict=True)
        return [FileRange(file, split.source_index, start, end) for start, end in bounds]

    def spooled(self, split: Split, least: int) -> Iterator[MapInput]:
        """Blocks start small, so that work starts soon, and grow, since each has its own cost."""
        if isinstance(split, WholeFile) and split.size > 0 and store_for(split.file.path) is LOCAL:
            split.n_threads = self.spool.n_threads
        spooler = Spooler(self.spool, split, self.reader.blocks(split))
        most = min(self.policy.max_task_bytes, 1 << 27)
        may_feed = self.policy.feeds and not self.chunk_size
        while spooler.next:
            if may_feed and spooler.next.offset >= least and self.spool.attend():
                yield from spooler.feeds(self.n_workers)
            else:
                size = min(max(least, 2 * spooler.next.offset // self.n_workers), most)
                yield MapInput([spooler.take(self.chunk_size or size, self.spool.max_inline_bytes)])

    def _split_size(self, split: Split, task_size: int) -> int:
        if format_of(split.name, self.reader.input_format) == "parquet":
            return task_size  # a range may have to decode rows that it then skips
        return self.chunk_size or -(-task_size // -(-task_size // self.policy.max_split_bytes))

    def _would_hold_up(self, split: Split, total: int) -> bool:
        """Whether the other workers would stand idle if one had to take all of this file."""
        return (
            isinstance(split, WholeFile)
            and self.spool.new_path is not None
            and split.size > 1.5 * total / self.n_workers
            and split.size > 2 * self.policy.min_task_bytes
        )

    def _packed(self, splits: list[Split], task_size: int) -> list[MapInput]:
        """Equal shares: stretches if order matters, else stripes, which also even out the work."""
        total = sum(split.size for split in splits)
        map_inputs = [MapInput() for _ in range(min(-(-total // task_size) or 1, len(splits)))]
        if self.policy.ordered:
            done = 0
            for split in splits:
                map_inputs[(done + split.size // 2) * len(map_inputs) // (total + 1)].append(split)
                done += split.size
        elif len(map_inputs) > 1:
            from heapq import heapreplace

            loads = [(0, index) for index in range(len(map_inputs))]
            for split in sorted(splits, key=lambda split: -(split.size >> 20)):
                load, index = loads[0]
                map_inputs[index].append(split)
                heapreplace(loads, (load + split.size, index))
        elif map_inputs:
            map_inputs[0] += splits
        return [splits for splits in map_inputs if splits]
