"""`load`: saved counts are a source like any other, and go through the same shuffle."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from .. import extras
from .._kernels.formats.parse import JSON, TSV, CountsParser
from .._kernels.runs.sort import write_counts
from .._kernels.scan.cuts import count_line_ends
from .._kernels.scan.scanners import LINE_CUTS
from ..engine import Engine, costs
from ..engine.base import Batch
from ..engine.runs import StoredRun
from ..engine.shuffle import as_chain, shuffle
from ..engine.workspace import Workspace
from ..errors import InputError, LineFault, brief
from ..inputs.blocks import BOM, Block
from ..inputs.plan import SplitPolicy
from ..inputs.reader import InputFormat, Reader, Split
from ..inputs.splits import FileRange, WholeFile
from ..results.counts import Counts, check_total
from ..results.formats.bom import is_in_first_key
from ..results.formats.files import STYLES
from ..results.formats.text import COUNTS
from ..results.output import Output
from ..storage import File, store_for
from ..storage.compression import split_suffix
from .base import READ_SIZE, MapTask, Options, Outcome, ResultJob, reader_in

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .._kernels.core.memory import Data

PARQUET_EXPANSION = 4
NOT_A_COUNT = "this is not a key and its count"
FIXED = {"tsv": TSV, "jsonl": JSON}  # a CSV file's header tells its delimiter
FAILED = "tries that failed"
CSV_HEADER = rb'(?i)"?key"?([,;])"?(count|value)"?(?![^\r\n])'


def load(path: str | os.PathLike[str], **options: Unpack[Options]) -> Counts:
    """Read the counts that `save` or `save_parts` wrote, or those in Hadoop's part files.

    >>> counts = fastmr.word_count("book.txt")
    >>> counts.save("counts.csv")
    >>> fastmr.load("counts.csv") == counts
    True
    """
    return Counts(LoadJob(os.fspath(path), **options).finish())


class LoadJob(ResultJob):
    def __init__(self, path: str, **options: Any) -> None:
        store = store_for(path)
        is_folder = store.is_folder(path)
        if is_folder and not store.exists(f"{path.rstrip('/')}/_SUCCESS"):
            raise InputError(f"{path}: there is no _SUCCESS, so the job may not have finished")
        super().__init__(path, **options)
        self._splits = _parts_among(self.sources.splits, path) if is_folder else self.sources.splits

    @property
    def splits(self) -> list[Split]:
        return self._splits

    @property
    def inputs(self) -> list[File]:
        return []  # saving counts over those that they came from loses nothing

    def run(self, engine: Engine) -> Output:
        """Saved keys are sorted, so tasks that take them in order may leave nothing to merge."""
        runs = self._read(engine)
        check_total(total := sum(run.total for run in runs))
        self.counters["map_output_records"] = total
        if (chain := as_chain(engine, runs)) is None:
            return Output(engine, shuffle(engine, runs), COUNTS, self.counters)
        n_keys = sum(run.n_records for run in chain)
        self.counters.update(reduce_input_groups=n_keys, reduce_output_records=n_keys)
        return Output.of_runs(engine, chain, COUNTS)

    def _read(self, engine: Engine) -> list[StoredRun]:
        policy = SplitPolicy(
            min_task_bytes=engine.min_task_bytes // costs.LOAD,
            max_task_bytes=engine.max_task_bytes,
            max_split_bytes=engine.max_task_bytes,
            tasks_per_worker=1,
            is_ordered=True,
        )
        planner, reader = self.planner(engine, policy), self.spool(engine, LINE_CUTS).reader
        with_bom = {split.name for split in self.splits if _starts_with_bom_key(split, reader)}
        max_held_bytes = engine.max_range_bytes * 3 // 2  # they shrink to a run of a key range
        task = partial(_load, self.input_format, with_bom, max_held_bytes)
        if all(_style_of(split) in FIXED for split in self.splits):
            return self.map(engine, task, policy, LINE_CUTS, costs.LOAD)
        if all(_style_of(split) == "csv" and planner.is_splittable(split) for split in self.splits):
            # A line end may be inside quotes. A cut there leaves a quote open, and so fails.
            runs = self.map(engine, partial(_try, task), policy, LINE_CUTS, costs.LOAD)
            if not self.counters.pop(FAILED, 0):
                return runs
        batches = [Batch([part]) for split in self.splits for part in _shares(split, engine)]
        return self.await_maps(engine, engine.run_each(task, batches, costs.LOAD))


def _parts_among(splits: list[Split], folder: str) -> list[Split]:
    parts = [split for split in splits if os.path.basename(split.name).startswith("part-")]
    if not parts:
        raise InputError(f"{folder}: the folder has no part files")
    numbers = {int(n[1]) for part in parts if (n := re.search(r"part-r-([0-9]+)[^/]*$", part.name))}
    if lost := set(range(len(numbers))) - numbers:
        raise InputError(f"{folder}: part-r-{min(lost):05} is missing")
    return parts


def _style_of(split: Split) -> str:
    return STYLES.get(split_suffix(split.name)[0], "tsv")


def _delimiter_of(split: Split) -> int | None:
    """Return what ends a key in this split, or None if it starts with a header that tells."""
    is_later_range = isinstance(split, FileRange) and split.start > 0
    return FIXED.get(_style_of(split), ord(",") if is_later_range else None)


def _shares(split: Split, engine: Engine) -> list[Split]:
    assert isinstance(split, WholeFile)
    if _style_of(split) != "parquet":
        return [split]
    size = split.file.size
    n = max(
        1, min(engine.n_workers, size * PARQUET_EXPANSION * costs.LOAD // engine.min_task_bytes)
    )
    return [FileRange(split.file, 0, size * i // n, size * (i + 1) // n) for i in range(n)]


def _starts_with_bom_key(split: Split, reader: Reader) -> bool:
    """Say whether a TSV file starts with a U+FEFF that belongs to its first key."""
    if _style_of(split) != "tsv" or split.size < 0:
        return False
    blocks = reader.blocks(split)
    if not ((first := next(blocks, None)) and first.follows_bom):
        return False
    text = b"".join(block.data for block in (first, *islice(blocks, 2)))
    return is_in_first_key(text, split.name)


def _try(task: MapTask, workspace: Workspace, splits: Iterable[Split]) -> Outcome:
    try:
        return task(workspace, splits)
    except InputError:
        return Outcome([], {FAILED: 1})


def _load(
    input_format: InputFormat,
    with_bom: set[str],
    max_held_bytes: int,
    workspace: Workspace,
    splits: Iterable[Split],
) -> Outcome:
    parser = CountsParser(_from_json)
    runs: list[StoredRun] = []

    def spill(past: int) -> None:
        if parser.entries.footprint > past:
            runs.append(workspace.write_run(partial(write_counts, parser.entries)).bounded())

    def consume(split: Split, block: Block) -> int:
        data = memoryview(input_format.decoding.checked(block.data))
        n_lines = count_line_ends(data)
        if block.follows_bom and split.name in with_bom:
            data = memoryview(BOM + data)
        if split not in delimiters:
            if not (header := re.match(CSV_HEADER, data)):
                raise LineFault("the header is not key,count", 0)
            if isinstance(split, FileRange) and header[1] != b",":
                raise LineFault("the other ranges presume commas")
            delimiters[split], data = ord(header[1]), data[header.end() :]
        if not parser.feed(data, delimiters[split]):
            is_header = re.match(rb"key\t(count|value)\s", data[parser.position :])
            cause = "counts in TSV have no header, and no quotes" if is_header else NOT_A_COUNT
            raise LineFault(cause, count_line_ends(data[: parser.position]))
        spill(max_held_bytes)
        return n_lines

    splits = list(splits)
    delimiters = {split: known for split in splits if (known := _delimiter_of(split)) is not None}
    reader = reader_in(workspace, input_format, LINE_CUTS, step=READ_SIZE)
    for split in splits:
        try:
            if _style_of(split) == "parquet":
                for buffers in _parquet_columns(split):
                    if bad := parser.feed_columns(*buffers):
                        raise LineFault(f"{NOT_A_COUNT}: {brief(bad, 80)}")
                    spill(max_held_bytes)
            else:
                reader.read([split], consume)
            if parser.row:
                raise LineFault("a quote is never closed")
        except LineFault as fault:
            raise reader.placed(fault, split) from None
    spill(0)
    return Outcome(runs, {})


def _parquet_columns(split: Split) -> Iterator[tuple[Data, Data, Data]]:
    """Yield the offsets of the keys, their text, and the counts."""
    from ..inputs.tables.columns import parquet_batches
    from ..inputs.tables.slices import row_ranges

    assert isinstance(split, FileRange)
    pa, size = extras.need("pyarrow"), max(split.file.size, 1)
    with store_for(split.file.path).open(split.file) as file:
        batches = parquet_batches(file, _key_and_count, split.start / size, split.end / size)
        for part in (batch[rows] for batch in batches for rows in row_ranges(batch.column(0))):
            keys, counts = part.columns
            keys = keys.dictionary_decode() if pa.types.is_dictionary(keys.type) else keys
            if "string" not in str(keys.type) or not pa.types.is_integer(counts.type):
                raise LineFault(f"{NOT_A_COUNT}: the columns hold {keys.type} and {counts.type}")
            if keys.null_count or counts.null_count:
                raise LineFault(f"{NOT_A_COUNT}: a row has a null")
            try:
                keys, counts = keys.cast(pa.large_string()), counts.cast(pa.int64())
                keys.validate(full=True)
            except pa.ArrowException as error:
                raise LineFault(f"{NOT_A_COUNT}: {error}") from None
            _, offsets, text = keys.buffers()
            numbers = counts.buffers()[1].slice(8 * counts.offset, 8 * len(counts))
            yield offsets[8 * keys.offset :], text or b"", numbers


def _key_and_count(names: list[str]) -> list[str]:
    for pair in (["key", "count"], ["key", "value"], names):
        if len(set(pair)) == 2 and all(names.count(name) == 1 for name in pair):
            return pair
    raise LineFault(f"the columns should be key and count, not {brief(names)}")


def _from_json(line: bytes) -> tuple[object, object]:
    """A result's pairs have a value in place of a count."""
    try:
        row = _json_decoder().decode(line) if line.strip() else {"key": "", "count": 0}
    except (ValueError, RecursionError):
        return None, None
    return row.get("key"), row.get("count", row.get("value"))


@cache
def _json_decoder() -> Any:
    import msgspec

    return msgspec.json.Decoder(dict)
