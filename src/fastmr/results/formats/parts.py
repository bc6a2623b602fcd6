"""Hadoop's output folder: part files, and then `_SUCCESS`."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...engine import Engine
from ...engine.runs import KeyRange, StoredRun
from ...engine.shuffle import shuffle
from ...errors import OptionError, whole_number
from ...storage import store_for
lazy from ..._kernels.aliases import Data

MAX_PARTS = 100_000
BLOCK_SIZE = 1 << 18


def n_parts_from(option: str, value: object, least: int = 1) -> int:
    if (n_parts := whole_number(option, value, least)) > MAX_PARTS:
        raise OptionError(f"`{option}` can be at most {MAX_PARTS:,}")
    return n_parts


@contextmanager
def output_folder(engine: Engine, folder: str) -> Iterator[str]:
    """Claim a new folder. It is marked as complete if the block ends well, and else removed."""
    if not folder:
        raise OptionError("the output folder's name is empty")
    store = store_for(folder)
    path = store.locate(folder).rstrip("/")
    try:
        store.make_folder(path)
    except FileExistsError as error:
        name = folder if path.startswith("/") else error.filename
        raise FileExistsError(errno.EEXIST, "the output folder exists already", name) from None
    try:
        yield path
        store.remove_unfinished(path)
        write_part(f"{path}/_SUCCESS", ())
    except BaseException:
        engine.stop()
        store.remove_folder(path)
        raise


def write_part(path: str, blocks: Iterable[Data]) -> None:
    with store_for(path).writing(path) as file:
        for block in blocks:
            file.write(block)


class Partition(NamedTuple):
    """The key ranges that hold one part file's lines. Their keys start with its number."""

    number: int
    key_ranges: list[KeyRange]

    @property
    def size(self) -> int:
        return sum(key_range.size for key_range in self.key_ranges)

    def __str__(self) -> str:
        return f"partition {self.number}"

    def blocks(self, counters: dict[str, int]) -> Iterator[Data]:
        """Yield its lines in blocks, of which each is valid until the next."""
        counters["reduce_input_groups"] = 0
        for key_range in self.key_ranges:
            yield from (merger := key_range.merger()).payloads_in(BLOCK_SIZE)
            counters["reduce_input_groups"] += merger.n_groups


def prefix_of(partition: int) -> bytes:
    return partition.to_bytes(4, "big")


def partitions(engine: Engine, runs: Iterable[StoredRun], n_parts: int) -> list[Partition]:
    found = [Partition(number, []) for number in range(n_parts)]
    for key_range in shuffle(engine, runs, also_at=map(prefix_of, range(n_parts))):
        if key_range.low:
            found[int.from_bytes(key_range.low[:4], "big")].key_ranges.append(key_range)
    return found
