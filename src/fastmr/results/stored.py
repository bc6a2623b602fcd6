"""What Counts and Result share."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from ..engine import Resources, open_engine
from ..engine.runs import KeyRange, StoredRun
from ..inputs.blocks import Text
from ..inputs.reader import Reader, Split
from ..inputs.sources import HasSplits
from ..storage import File
from .formats.text import RecordType
from .output import Output

if TYPE_CHECKING:
    from .._kernels.runs.run import Run

PREVIEW = 10


class Contents(NamedTuple):
    """What a result is made of."""

    runs: list[StoredRun]  # they follow one another
    record_type: RecordType
    counters: dict[str, int]
    resources: Resources  # for further work on it
    inputs: list[File]  # that it may not be saved over
    keeper: object  # the runs last as long as this does

    @classmethod
    def in_memory(
        cls, runs: list[StoredRun], record_type: RecordType, counters: dict[str, int]
    ) -> Contents:
        return cls(runs, record_type, counters, Resources(), inputs=[], keeper=None)


class Stored(HasSplits):
    """The base of results. `counters` has Hadoop's counts of records, and the user's own."""

    def __init__(self, contents: Contents) -> None:
        self._contents, self._files = contents, contents.inputs
        self._stored_runs = [run for run in contents.runs if run.n_records]
        self._record_type, self.counters = contents.record_type, contents.counters

    def __len__(self) -> int:
        return sum(run.n_records for run in self._stored_runs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, whole or not at all: `.jsonl`, `.parquet`, `.csv`, or else TSV.

        A further suffix such as `.gz` compresses it.

        >>> fastmr.word_count("book.txt").save("counts.tsv.gz")
        """
        from .formats.files import check_target, save

        check_target(path := os.fspath(path), self._files)
        with self._output() as output:
            save(output, path)

    def save_parts(self, folder: str | os.PathLike[str], reducers: int = 1) -> None:
        """Write a new folder as Hadoop would: `part-r-00000` onwards, and then `_SUCCESS`.

        >>> fastmr.word_count("book.txt").save_parts("out", reducers=3)
        """
        from .formats.parts import n_parts_from, output_folder, save_parts

        n_parts = n_parts_from("reducers", reducers)
        with self._output() as output, output_folder(output.engine, os.fspath(folder)) as path:
            save_parts(output, path, n_parts)

    def to_arrow(self) -> Any:
        """Return a `pyarrow.Table` with the columns `key` and `count`, or `key` and `value`.

        >>> fastmr.word_count("book.txt").to_arrow().column_names
        ['key', 'count']
        """
        from .formats.tables import to_arrow

        return to_arrow(self._runs(), self._record_type)

    @contextmanager
    def _output(self) -> Iterator[Output]:
        """Open an engine for work on the result, which starts workers only if that pays."""
        with open_engine(self._contents.resources) as engine:
            yield Output.of_runs(engine, self._stored_runs, self._record_type)

    def _runs(self) -> Iterator[Run]:
        for run in self._stored_runs:  # a generator, which keeps the result and so its files alive
            yield run.holder.open()

    def _items(self) -> Iterator[tuple[Any, Any]]:
        return chain.from_iterable(map(self._record_type.items, self._runs()))

    def _splits(self, source_index: int) -> list[Split]:
        return [
            ResultSplit(run.key_range(), self._record_type, source_index)
            for run in self._stored_runs
        ]


class ResultSplit(Split):
    """A run of an earlier result: pairs to a mapper, and lines of TSV to any other job."""

    def __init__(self, key_range: KeyRange, record_type: RecordType, source_index: int) -> None:
        self.key_range, self.record_type, self.source_index = key_range, record_type, source_index
        self.name, self.size = "<result>", key_range.size

    def __str__(self) -> str:
        return "a part of an earlier result"

    def text(self, reader: Reader) -> Text:
        reader.advance(self.size)
        return Text(self.record_type.lines(self.key_range.read()))
