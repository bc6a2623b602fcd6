"""Finds the files that `load` reads, and shares them among tasks."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any
lazy from typing import Unpack

from ..._kernels.scan.scanners import LINE_CUTS
from ...engine import Engine, costs
from ...engine.runs import StoredRun
from ...engine.shuffle import as_chain, shuffle
from ...errors import InputError, OptionError, SourceError, brief
from ...inputs.options import InputFormat
from ...inputs.plan import SplitPolicy
from ...inputs.reader import Reader, Split
from ...results.counts import Counts, check_total
from ...results.formats.text import COUNTS, GROUPS, RecordType
from ...results.groups import counted
from ...results.output import Output
from ...storage import File, store_for
from ..base import InputOptions, Options, ResultJob
from .columns import format_of
from .task import LoadTask

PARQUET_EXPANSION = 4
HEAD_SIZE = 1 << 12

type Paths = str | os.PathLike[str] | Iterable[Paths]


# With `Groups` in place of `Any`, a type checker would refuse `load(path).most_common()`.
def load(path: Paths, **options: Unpack[Options]) -> Counts | Any:
    """Read the counts that `save` or `save_parts` wrote, or those in Hadoop's part files.

    The counts of a list of paths are added up. Files that have a column `group` give `Groups`.

    >>> counts = fastmr.word_count("book.txt")
    >>> counts.save("counts.csv")
    >>> fastmr.load("counts.csv") == counts
    True
    """
    return counted(LoadJob(list(_flattened(path)), **options).finish())


def _flattened(paths: Paths) -> Iterator[str]:
    if isinstance(paths, (str, bytes, os.PathLike)):
        yield os.fsdecode(paths)
    elif hasattr(paths, "read") or not isinstance(paths, Iterable):
        raise SourceError(f"load takes a path or a list of them, not {brief(paths, 60)}")
    else:
        for member in paths:
            yield from _flattened(member)


class LoadJob(ResultJob):
    def __init__(self, paths: list[str], **options: Any) -> None:
        if given := (options.keys() & InputOptions.__annotations__) - {"encoding", "errors"}:
            raise OptionError(f"`{min(given)}` does not go with load, which reads whole results")
        folders = [path for path in paths if store_for(path).is_folder(path)]
        for path in folders:
            if not store_for(path).exists(f"{path.rstrip('/')}/_SUCCESS"):
                raise InputError(f"{path}: there is no _SUCCESS, so the job may not have finished")
        super().__init__(paths, **options)
        self._splits: list[Split] = []
        for index, splits in groupby(self.sources.splits, lambda split: split.source_index):
            path, found = paths[index], list(splits)
            self._splits += _parts_among(found, path) if path in folders else found

    @property
    def splits(self) -> list[Split]:
        return self._splits

    @property
    def inputs(self) -> list[File]:
        return []  # saving counts over those that they came from loses nothing

    def run(self, engine: Engine) -> Output:
        """Saved keys are sorted, so tasks that take them in order may leave nothing to merge."""
        by_format = self._splits_by_format()
        record_type = _record_type(by_format)
        runs = [run for alike in by_format.items() for run in self._read(engine, *alike)]
        check_total(total := sum(run.total for run in runs))
        self.counters["map_output_records"] = total
        if (chain := as_chain(engine, runs)) is None:
            return Output(engine, shuffle(engine, runs), record_type, self.counters)
        n_keys = sum(run.n_records for run in chain)
        self.counters.update(reduce_input_groups=n_keys, reduce_output_records=n_keys)
        return Output.of_runs(engine, chain, record_type)

    def _splits_by_format(self) -> dict[InputFormat, list[Split]]:
        """Sort the files by how they are read, and leave out the tables that are empty."""
        reader = Reader(self.input_format, LINE_CUTS, advance=lambda _: None, step=HEAD_SIZE)
        by_format: dict[InputFormat, list[Split]] = {}
        for split in self.splits:
            if input_format := format_of(split, reader):
                by_format.setdefault(input_format, []).append(split)
        return by_format

    def _read(
        self, engine: Engine, input_format: InputFormat, splits: list[Split]
    ) -> list[StoredRun]:
        """Run a map phase over files that are all read in one way."""
        self.input_format, self._splits = input_format, splits
        is_tsv = not input_format.reads_tables
        task = LoadTask(
            input_format,
            tsv_files={split.name: split for split in splits if is_tsv and split.size >= 0},
            max_held_bytes=engine.max_range_bytes * 3 // 2,  # they shrink to a key range's run
        )
        expansion = PARQUET_EXPANSION if input_format.format == "parquet" else 1
        policy = SplitPolicy(
            min_task_bytes=engine.min_task_bytes // (costs.LOAD * expansion),
            max_task_bytes=engine.max_task_bytes,
            max_split_bytes=engine.max_task_bytes,
            tasks_per_worker=1,
            is_ordered=True,
        )
        return self.map(engine, task.run, policy, LINE_CUTS, costs.LOAD)


def _record_type(by_format: dict[InputFormat, list[Split]]) -> RecordType:
    examples = {"group" in each.further_columns: splits[0] for each, splits in by_format.items()}
    if len(examples) > 1:
        raise InputError(f"{examples[True]} has a column of groups, but {examples[False]} has not")
    return GROUPS if True in examples else COUNTS


def _parts_among(splits: list[Split], folder: str) -> list[Split]:
    parts = [split for split in splits if os.path.basename(split.name).startswith("part-")]
    if not parts:
        raise InputError(f"{folder}: the folder has no part files")
    numbers: dict[str, set[int]] = {}  # in the folder, or in each of its subfolders
    for part in parts:
        if match := re.fullmatch(r"(.*)part-r-([0-9]+)[^/]*", part.name, re.DOTALL):
            numbers.setdefault(match[1], set()).add(int(match[2]))
    for start, found in numbers.items():
        if lost := set(range(len(found))) - found:
            raise InputError(f"{start}part-r-{min(lost):05} is missing")
    return parts
