"""The result of counting."""

from __future__ import annotations

import os
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from .. import extras
from .._kernels.runs import export
from .._kernels.runs.lookup import Lookup
from ..engine import open_engine
from ..engine.runs import InMemory, StoredRun
from ..engine.shuffle import cut
from ..errors import whole_number
from .formats.text import COUNTS
from .output import Output
from .stored import PREVIEW, Contents, Stored

if TYPE_CHECKING:
    from .._kernels.runs.run import Run

MAX_TOTAL = 2**63 - 1
PICKLE_VERSION = 1


class Counts(Lookup, Stored, Mapping[str, int]):
    """A read-only mapping from keys to counts, in UTF-8 byte order. A missing key gives 0.

    It makes Python objects only for what is asked of it.

    >>> counts = fastmr.word_count(fastmr.texts(["b a b"]))
    >>> counts["b"], counts["z"], "z" in counts, list(counts)
    (2, 0, False, ['a', 'b'])
    >>> counts + counts == {"a": 2, "b": 4}
    True
    """

    def __init__(self, contents: Contents) -> None:
        Stored.__init__(self, contents)
        lows = [run.low for run in self._stored_runs]
        Lookup.__init__(self, lows, partial(_open_nth, self._stored_runs))

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(map(export.keys, self._runs()))

    def keys(self) -> KeysView[str]:
        """Return the keys, in order.

        >>> list(fastmr.word_count(fastmr.texts(["b a b"])).keys())
        ['a', 'b']
        """
        return _Keys(self)

    def items(self) -> ItemsView[str, int]:
        """Return the keys with their counts, in key order.

        >>> list(fastmr.word_count(fastmr.texts(["b a b"])).items())
        [('a', 1), ('b', 2)]
        """
        return _Items(self)

    def values(self) -> ValuesView[int]:
        """Return the counts, in key order.

        >>> list(fastmr.word_count(fastmr.texts(["b a b"])).values())
        [1, 2]
        """
        return _Values(self)

    def total(self) -> int:
        """Return the sum of the counts.

        >>> fastmr.word_count(fastmr.texts(["b a b"])).total()
        3
        """
        return sum(run.total for run in self._stored_runs)

    def most_common(self, n: int | None = None) -> list[tuple[str, int]]:
        """Return the `n` commonest keys, or all, with their counts. Ties come in key order.

        >>> fastmr.word_count(fastmr.texts(["c b a b"])).most_common(2)
        [('b', 2), ('a', 1)]
        """
        from .ranking import commonest

        limit = None if n is None else whole_number("n", max(min(n, len(self)), 0), least=0)
        with self._output() as output:
            runs = (run.holder.open() for run in commonest(output, limit).store())
            return list(chain.from_iterable(map(export.items, runs)))

    def plot(self, path: str | os.PathLike[str], top: int = 20) -> None:
        """Write a bar chart of the commonest keys, as PNG or SVG.

        >>> fastmr.word_count("book.txt").plot("words.png", top=10)
        """
        from .formats.files import check_target
        from .formats.plot import check_plot, plot

        check_plot(path := os.fspath(path), whole_number("top", top))
        check_target(path, self._files)
        plot(self.most_common(top), path)

    def to_numpy(self) -> tuple[Any, Any]:
        """Return an array of the keys, and one of their counts.

        >>> keys, counts = fastmr.word_count(fastmr.texts(["b a b"])).to_numpy()
        >>> keys.tolist(), counts.tolist()
        (['a', 'b'], [1, 2])
        """
        import numpy as np

        keys, counts = np.empty(len(self), np.dtypes.StringDType()), np.empty(len(self), np.int64)
        start = 0
        for run in self._runs():
            rows = slice(start, start := start + run.n_records)
            keys[rows] = list(export.keys(run))
            counts[rows] = np.frombuffer(memoryview(export.columns(run)[2]), np.int64)
        return keys, counts

    def to_pandas(self) -> Any:
        """Return a `DataFrame` with the columns `key` and `count`.

        >>> fastmr.word_count(fastmr.texts(["b a b"])).to_pandas().values.tolist()
        [['a', 1], ['b', 2]]
        """
        strings = {
            extras.need("pyarrow").large_string(): extras.need("pandas").StringDtype("pyarrow")
        }
        return self.to_arrow().to_pandas(types_mapper=strings.get)

    def __add__(self, other: Counts) -> Counts:
        if not isinstance(other, Counts):
            return NotImplemented
        names = {**self.counters, **other.counters}
        counters = {
            name: self.counters.get(name, 0) + other.counters.get(name, 0) for name in names
        }
        check_total(self.total() + other.total())
        inputs = list(dict.fromkeys(self._files + other._files))
        with open_engine(resources := self._contents.resources) as engine:
            key_ranges = cut(engine, [self._stored_runs, other._stored_runs])
            runs = Output(engine, key_ranges, COUNTS, counters).store()
            return Counts(Contents(runs, COUNTS, counters, resources, inputs, engine.keep(runs)))

    def __radd__(self, other: int) -> Counts:
        return self if other == 0 else NotImplemented  # for `sum`

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping):
            return NotImplemented
        if isinstance(other, Counts):
            return len(self) == len(other) and export.same_counts(self._runs(), other._runs())
        return len(self) == len(other) and all(other.get(k) == n for k, n in self._items())

    def __reduce__(self) -> tuple[Any, ...]:
        # Arrow's layout and not a run's, which is free to change.
        parts = [tuple(map(bytes, export.columns(run))) for run in self._runs()]
        return restore, (PICKLE_VERSION, parts, self.counters)

    def __repr__(self) -> str:
        shown = [f"{key[:40]!r}: {count}" for key, count in self.most_common(5)]
        return f"<Counts of {self._extent()}: {{{', '.join(shown + ['...'] * (len(self) > 5))}}}>"

    def _repr_html_(self) -> str:
        from .display import html_table

        return html_table(COUNTS.columns, self.most_common(PREVIEW), self._extent())

    def _extent(self) -> str:
        return f"{len(self):,} keys, {self.total():,} in all"


class _Keys(KeysView[str]):
    _mapping: Counts

    def __iter__(self) -> Iterator[str]:
        return iter(self._mapping)


class _Items(ItemsView[str, int]):
    _mapping: Counts

    def __iter__(self) -> Iterator[tuple[str, int]]:
        return self._mapping._items()

    def __contains__(self, item: Any) -> bool:
        return bool(item[1]) and super().__contains__(item)


class _Values(ValuesView[int]):
    _mapping: Counts

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(map(export.counts, self._mapping._runs()))


def _open_nth(runs: list[StoredRun], index: int) -> Run:
    return runs[index].holder.open()


def check_total(total: int) -> None:
    if total > MAX_TOTAL:
        raise OverflowError("the counts add up to more than 64 bits can hold")


def restore(
    version: int, parts: list[tuple[bytes, bytes, bytes]], counters: dict[str, int]
) -> Counts:
    """Unpickle counts. Pickles name this function, so it keeps its name and its module."""
    if version != PICKLE_VERSION:
        raise ValueError("these counts were pickled by a newer version of fastmr")
    runs = [StoredRun.of(InMemory(export.from_columns(*part))) for part in parts]
    lows = [next(export.keys(run.holder.open())).encode() for run in runs]
    bounds = zip(runs, lows, [*lows[1:], None], strict=False)
    runs = [run._replace(low=low, high=high) for run, low, high in bounds]
    return Counts(Contents.in_memory(runs, COUNTS, counters))
