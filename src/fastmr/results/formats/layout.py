"""Divides a result among part files, and writes them."""

import os
import re
from array import array
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import accumulate, groupby
from typing import Any, NamedTuple

from ..._kernels.formats import deal
from ..._kernels.runs.run import Run, RunWriter
from ...engine import costs
from ...engine.base import Tagged
from ...engine.runs import KeyRange, StoredRun
from ...engine.workspace import Workspace
from ...errors import JobError, OptionError, OutputError, brief
from ...storage import store_for
from ...storage.compression import compress
from ..output import Output
from ..stretches import carried
from . import files
from .parts import (
    MAX_PARTS,
    Partition,
    n_parts_from,
    output_folder,
    partitions,
    prefix_of,
    write_part,
)
from .text import RecordType
lazy from ..._kernels.aliases import Data
lazy from .tables import schema_of, table_of, write_tables

type Partitioner = str | Callable[[Any], str]
type Dealer = Callable[[Run], dict[int, Data]]  # gives a run for each part that has records

# Sources skip the names that start with . or _, and Windows has drives.
SUBFOLDER = r"[^._/\\\0][^/\\\0]*" if os.name != "nt" else r"[^._/\\\0:][^/\\\0:]*"


class Layout:
    """Holds the options of `save_parts`, checked."""

    def __init__(
        self, reducers: int = 1, partitioner: Partitioner = "hash", suffix: str = ""
    ) -> None:
        if not (callable(partitioner) or partitioner in ("hash", "range")):
            raise OptionError(
                f"`partitioner` must be 'hash', 'range' or a function, not {brief(partitioner)}"
            )
        if not (isinstance(suffix, str) and re.fullmatch(r"(\.\w+)*", suffix)):
            raise OptionError(f"the parts' suffix must be such as .gz or .csv, not {brief(suffix)}")
        self.n_parts = n_parts_from("reducers", reducers)
        self.partitioner, self.suffix = partitioner, suffix
        self.output_format = files.OutputFormat.of(self.name_of(0))

    def name_of(self, part: int) -> str:
        return f"part-r-{part % self.n_parts:05}{self.suffix}"


def save_parts(output: Output, folder: str, layout: Layout) -> None:
    """Write into a folder that `output_folder` has claimed."""
    engine, partitioner = output.engine, layout.partitioner
    if layout.n_parts == 1 and engine.shares_files and not callable(partitioner):
        files.save(output, f"{folder}/{layout.name_of(0)}")
        return
    writer = _Writer.of(output, layout.output_format)
    subfolders: dict[str, int] = {}
    if partitioner == "hash":
        dealer = _by_hash(output.record_type, layout.n_parts, folders=b"", n_folders=1)
        runs = list(output.map(partial(writer.deal, dealer), costs.RENDER))
    else:
        stored = Output.of_runs(engine, output.store(), output.record_type)
        if callable(partitioner):
            dealers = _by_function(stored, layout.n_parts, partitioner, subfolders)
        else:
            dealers = _by_range(stored, layout.n_parts)
        works = map(Tagged, stored.key_ranges, enumerate(dealers), strict=True)
        runs = list(engine.run(writer.deal_stored, works, costs.RENDER))
    with ExitStack() as stack:
        claims = (output_folder(engine, f"{folder}/{name}") for name in subfolders)
        folders = [*map(stack.enter_context, claims)] if callable(partitioner) else [folder]
        part_files = (
            Tagged(partition, f"{folders[n // layout.n_parts]}/{layout.name_of(n)}")
            for n, partition in enumerate(partitions(engine, runs, len(folders) * layout.n_parts))
        )
        list(engine.run(writer.write, part_files))


def _by_hash(record_type: RecordType, n_parts: int, *, folders: bytes, n_folders: int) -> Dealer:
    return partial(
        deal.by_hash,
        n_parts=n_parts,
        is_grouped=record_type.is_grouped,
        describe=None if record_type.is_counts else record_type.describer("tsv"),
        folders=folders,
        n_folders=n_folders,
    )


def _by_range(stored: Output, n_parts: int) -> Iterator[Dealer]:
    """Yield a dealer for each key range, such that parts have about as many records each."""
    is_grouped = stored.record_type.is_grouped
    *starts, n_records = accumulate((run.n_records for run in stored.store()), initial=0)
    ends = [-(-n_records * (part + 1) // n_parts) for part in range(n_parts)]
    stretches = list(carried(stored, by_group=is_grouped))
    return (
        partial(deal.by_range, ends=ends, is_grouped=is_grouped, start=start, n_carried=n_carried)
        for start, (n_carried, _) in zip(starts, stretches, strict=True)
    )


def _by_function(
    stored: Output, n_parts: int, function: Callable[[Any], str], subfolders: dict[str, int]
) -> Iterator[Dealer]:
    """Yield a dealer for each key range, and number the `subfolders` as they are met.

    The function runs here in the caller, so it can be any closure.
    """
    record_type = stored.record_type
    for run in stored.store():
        keys = (key for key, _ in record_type.items(run.holder.open()))
        numbers = array("I")
        for key, same in groupby((key[0] for key in keys) if record_type.is_grouped else keys):
            try:
                name = function(key)
            except Exception as error:
                what_happened = f"the partitioner failed on the key {brief(key)}"
                raise JobError.caused_by(error, what_happened) from error
            if not isinstance(name, str) or name not in subfolders:
                _check_subfolder(name, key, n_parts_in_all=(len(subfolders) + 1) * n_parts)
            number = subfolders.setdefault(name, len(subfolders))
            for _ in same:
                numbers.append(number)
        yield _by_hash(record_type, n_parts, folders=numbers.tobytes(), n_folders=len(subfolders))


def _check_subfolder(name: object, key: object, *, n_parts_in_all: int) -> None:
    if not (isinstance(name, str) and re.fullmatch(SUBFOLDER, name)):
        raise OutputError(
            f"`partitioner` gave {brief(name)} for the key {brief(key)}, but a subfolder's name is "
            f"a str that has no slash and does not start with . or _"
        )
    if n_parts_in_all > MAX_PARTS:
        raise OutputError(f"`partitioner` calls for more than {MAX_PARTS:,} part files")


class _Writer(NamedTuple):
    """The tasks on either side of the shuffle that brings each part's records together.

    Text is rendered before it, where there are most tasks. For Parquet the runs themselves travel.
    """

    record_type: RecordType
    output_format: files.OutputFormat
    schema: Any  # that all parts share, if they are Parquet

    @classmethod
    def of(cls, output: Output, output_format: files.OutputFormat) -> _Writer:
        if output_format.style != "parquet":
            return cls(output.record_type, output_format, schema=None)
        return cls(output.record_type, output_format, schema_of(output)[0])

    def deal(self, dealer: Dealer, workspace: Workspace, number: int, run: Run) -> StoredRun:
        def fill(out: RunWriter) -> None:
            for part, data in dealer(run).items():
                if self.schema is None:
                    lines = self.record_type.lines(Run(data), self.output_format.style)
                    data = compress(lines, self.output_format.compression)
                out.add(prefix_of(part) + prefix_of(number), 1, data)

        return workspace.write_run(fill)

    def deal_stored(
        self, workspace: Workspace, keys: Tagged[KeyRange, tuple[int, Dealer]]
    ) -> StoredRun:
        number, dealer = keys.tag
        return self.deal(dealer, workspace, number, keys.work.read())

    def write(self, _: Workspace, part: Tagged[Partition, str]) -> None:
        partition, path = part.work, part.tag
        if self.schema is None:
            write_part(path, self._text(partition))
            return
        mergers = (key_range.merger() for key_range in partition.key_ranges)
        runs = (Run(data) for merger in mergers for data in merger.each_payload())
        with store_for(path).writing(path) as file:
            write_tables((table_of(run, self.record_type) for run in runs), self.schema, file)

    def _text(self, partition: Partition) -> Iterator[Data]:
        blocks = filter(len, partition.blocks({}))
        first, header = next(blocks, b""), self.record_type.header(self.output_format.style)
        if header or not first:  # even an empty file has to be compressed
            yield compress(header, self.output_format.compression)
        yield first
        yield from blocks
