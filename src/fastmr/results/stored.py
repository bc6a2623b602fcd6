"""What Counts, Groups and Result share."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, Literal, NamedTuple

from .. import extras
from ..engine import Engine, Resources, open_engine
from ..engine.runs import InMemory, KeyRange, StoredRun
from ..errors import whole_number
from ..inputs.blocks import Place, Text
from ..inputs.reader import PAIRS, Reader, Split
from ..inputs.sources import HasSplits
from ..storage import File
from .formats.text import COUNTS, RecordType
from .output import Output
lazy from .._kernels.aliases import Data
lazy from .._kernels.objects.pairs import PairWriter
lazy from .._kernels.runs.run import Run
lazy from ..inputs.options import InputFormat
lazy from ..inputs.records import Numbered, Records
lazy from .formats.files import check_target, save
lazy from .formats.layout import Layout, save_parts
lazy from .formats.parts import output_folder
lazy from .formats.tables import to_arrow
lazy from .ranking import commonest, largest

PREVIEW = 10
PAIRS_AT_ONCE = 256  # that are decoded for a mapper
FEW_RECORDS = 500  # Python ranks these in less time than it takes to set tasks to work
PAIRS_RUN_SIZE = 16 << 20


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
        check_target(path := os.fspath(path), self._files)
        with self._output() as output:
            save(output, path)

    def save_parts(
        self,
        folder: str | os.PathLike[str],
        reducers: int = 1,
        partitioner: Literal["hash", "range"] | Callable[[Any], str] = "hash",
        suffix: str = "",
    ) -> None:
        """Write a new folder as Hadoop would: `part-r-00000` onwards, and then `_SUCCESS`.

        `partitioner` is "hash", as in Hadoop; "range", for parts that follow one another; or a
        function from a key to the name of a subfolder. `suffix` is any that `save` knows.

        >>> fastmr.word_count("book.txt").save_parts("out", reducers=3)
        """
        layout = Layout(reducers, partitioner, suffix)
        with self._output() as output, output_folder(output.engine, os.fspath(folder)) as path:
            save_parts(output, path, layout)

    def to_arrow(self) -> Any:
        """Return a `pyarrow.Table` of `key` and `count` or `value`, after `group` for groups.

        >>> fastmr.word_count("book.txt").to_arrow().column_names
        ['key', 'count']
        """
        return to_arrow(self._runs(), self._record_type)

    def to_pandas(self) -> Any:
        """Return a `DataFrame` with the columns that `to_arrow` gives.

        >>> fastmr.word_count(fastmr.texts(["b a b"])).to_pandas().values.tolist()
        [['a', 1], ['b', 2]]
        """
        strings = {
            extras.need("pyarrow").large_string(): extras.need("pandas").StringDtype("pyarrow")
        }
        return self.to_arrow().to_pandas(types_mapper=strings.get)

    def _most_common(self, n: int | None) -> list[tuple[Any, Any]]:
        limit = None if n is None else whole_number("n", max(min(n, len(self)), 0), least=0)
        if len(self) <= FEW_RECORDS or (limit is None and not self._record_type.is_counts):
            return largest(self._items(), len(self) if limit is None else limit)
        with self._output() as output:
            runs = (run.holder.open() for run in commonest(output, limit).store())
            return list(chain.from_iterable(map(self._record_type.items, runs)))

    def _derived(self, engine: Engine, runs: list[StoredRun], counters: dict[str, int]) -> Contents:
        """Return the contents of counts that an engine has made from this result."""
        return Contents(runs, COUNTS, counters, engine.resources, self._files, engine.keep(runs))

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
        return Text([self.record_type.lines(self.key_range.read())])

    def has_text(self, input_format: InputFormat) -> bool:
        return input_format.consumer != "mapper"

    def records(self, reader: Reader) -> Iterator[Records]:
        if self.has_text(reader.input_format):
            yield from super().records(reader)
            return
        origin = Numbered(Place(self.name, unit=PAIRS), has_offsets=False)
        pairs = self.record_type.items(self.key_range.read())
        while batch := list(islice(pairs, PAIRS_AT_ONCE)):
            yield Records.of_objects(batch, origin, self.source_index)
        reader.advance(self.size)


def in_memory(run: Data) -> StoredRun:
    return StoredRun.of(InMemory(run))


def runs_of_pairs(
    pairs: Iterable[tuple[Any, Any]], keep: Callable[[Data], StoredRun] = in_memory
) -> list[StoredRun]:
    runs: list[StoredRun] = []
    writer = PairWriter(PAIRS_RUN_SIZE, lambda run: runs.append(keep(run)))
    writer.extend(pairs)
    writer.flush()
    return runs
