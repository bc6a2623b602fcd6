"""The result of counting."""

import os
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from functools import partial
from itertools import chain
from types import MappingProxyType
from typing import Any
lazy from typing import Unpack

lazy import numpy as np

from .._kernels.runs import export
from .._kernels.runs.lookup import Lookup
from .._kernels.runs.run import Run, RunWriter
from ..engine import open_engine
from ..engine.runs import StoredRun
from ..errors import MAX_TOTAL, brief, whole_number
from .formats.text import COUNTS
from .stored import PREVIEW, Contents, Stored, in_memory
lazy from .._kernels.runs.algebra import write_items
lazy from ..filters import FilterOptions, Filters
lazy from .algebra import combined, filtered
lazy from .display import html_table
lazy from .formats.files import check_target
lazy from .formats.plot import check_plot, plot

PICKLE_VERSION = 1  # of groups too, whose keys are pickled with their prefixes
NO_COUNTS: Mapping[str, int] = MappingProxyType({})


class Counts(Lookup, Stored, Mapping[str, int]):
    """A read-only mapping from keys to counts, in UTF-8 byte order. A missing key gives 0.

    It makes Python objects only for what is asked of it. `Counts(mapping)` takes any mapping of
    counts, and so do `+`, `-`, `&` and `|`, which do what they do for a `Counter`.

    >>> counts = fastmr.word_count(fastmr.texts(["b a b"]))
    >>> counts["b"], counts["z"], "z" in counts, list(counts)
    (2, 0, False, ['a', 'b'])
    >>> counts + counts == {"a": 2, "b": 4}
    True
    >>> counts - {"a": 5, "b": 1} == fastmr.Counts({"b": 1})
    True
    """

    def __init__(self, mapping: Mapping[str, int] | Contents = NO_COUNTS) -> None:
        Stored.__init__(self, mapping if isinstance(mapping, Contents) else _contents_of(mapping))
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
        return self._most_common(n)

    def filter(self, **options: Unpack[FilterOptions]) -> Counts:
        """Return the counts that pass the filters and the `min_count` of `word_count`.

        >>> dict(fastmr.Counts({"A": 1, "a": 1, "b": 1}).filter(lower=True, min_count=2))
        {'a': 2}
        """
        given: dict[str, Any] = dict(options)
        min_count = whole_number("min_count", given.pop("min_count", 1), least=0)
        filters = Filters.of(**given)
        with self._output() as output:
            runs = filtered(output, filters, min_count)
            return Counts(self._derived(output.engine, runs, _with_output(self.counters, runs)))

    def plot(self, path: str | os.PathLike[str], top: int = 20) -> None:
        """Write a bar chart of the commonest keys, as PNG or SVG.

        >>> fastmr.word_count("book.txt").plot("words.png", top=10)
        """
        check_plot(path := os.fspath(path), whole_number("top", top))
        check_target(path, self._files)
        plot(self.most_common(top), path)

    def to_numpy(self) -> tuple[Any, Any]:
        """Return an array of the keys, and one of their counts.

        >>> keys, counts = fastmr.word_count(fastmr.texts(["b a b"])).to_numpy()
        >>> keys.tolist(), counts.tolist()
        (['a', 'b'], [1, 2])
        """
        keys, counts = np.empty(len(self), np.dtypes.StringDType()), np.empty(len(self), np.int64)
        start = 0
        for run in self._runs():
            rows = slice(start, start := start + run.n_records)
            keys[rows] = list(export.keys(run))
            counts[rows] = np.frombuffer(memoryview(export.columns(run)[2]), np.int64)
        return keys, counts

    def __add__(self, other: Mapping[str, int]) -> Counts:
        return self._combined(self, "+", other)

    def __sub__(self, other: Mapping[str, int]) -> Counts:
        return self._combined(self, "-", other)

    def __and__(self, other: Mapping[str, int]) -> Counts:
        return self._combined(self, "&", other)

    def __or__(self, other: Mapping[str, int]) -> Counts:
        return self._combined(self, "|", other)

    def __radd__(self, other: Mapping[str, int] | int) -> Counts:
        return self if other == 0 else self._combined(other, "+", self)  # `sum` starts from 0

    def __rsub__(self, other: Mapping[str, int]) -> Counts:
        return self._combined(other, "-", self)

    __rand__, __ror__ = __and__, __or__

    def _combined(self, left: object, operator: str, right: object) -> Counts:
        if not (isinstance(left, Mapping) and isinstance(right, Mapping)):
            return NotImplemented  # type: ignore[no-any-return]
        a, b = Counts(left), Counts(right)
        names = a.counters | b.counters
        counters = {name: a.counters.get(name, 0) + b.counters.get(name, 0) for name in names}
        with open_engine(self._contents.resources) as engine:
            runs = combined(engine, a._stored_runs, operator, b._stored_runs)
            check_total(sum(run.total for run in runs))
            counters["reduce_input_groups"] = sum(run.n_records for run in runs)
            contents = self._derived(engine, runs, _with_output(counters, runs))
        return Counts(contents._replace(inputs=list(dict.fromkeys(a._files + b._files))))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping):
            return NotImplemented
        if isinstance(other, Counts):
            return len(self) == len(other) and export.same_counts(self._runs(), other._runs())
        return len(self) == len(other) and all(other.get(k) == n for k, n in self._items())

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (PICKLE_VERSION, pickled(self._runs()), self.counters)

    def __repr__(self) -> str:
        shown = [f"{key[:40]!r}: {count}" for key, count in self.most_common(5)]
        return f"<Counts of {self._extent()}: {{{', '.join(shown + ['...'] * (len(self) > 5))}}}>"

    def _repr_html_(self) -> str:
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


def _contents_of(mapping: Mapping[str, int]) -> Contents:
    if isinstance(mapping, Counts):
        return mapping._contents._replace(counters=dict(mapping.counters))
    if not isinstance(mapping, Mapping):
        raise TypeError(f"expected a mapping from keys to counts, not {brief(mapping, 60)}")
    check_total(write_items(mapping.items(), out := RunWriter()))
    return Contents.in_memory([in_memory(out.finish())], COUNTS, counters={})


def _with_output(counters: dict[str, int], runs: list[StoredRun]) -> dict[str, int]:
    return counters | {"reduce_output_records": sum(run.n_records for run in runs)}


def check_total(total: int) -> None:
    if total > MAX_TOTAL:
        raise OverflowError("the counts add up to more than 64 bits can hold")


def pickled(runs: Iterable[Run]) -> list[tuple[bytes, ...]]:
    """Return runs of counts in Arrow's layout, since a run's own is free to change."""
    return [tuple(map(bytes, export.columns(run))) for run in runs]


def unpickled(version: int, parts: list[tuple[bytes, bytes, bytes]]) -> list[StoredRun]:
    if version != PICKLE_VERSION:
        raise ValueError("these counts were pickled by a newer version of fastmr")
    runs = [in_memory(export.from_columns(*part)) for part in parts]
    lows = [next(export.keys(run.holder.open())).encode() for run in runs]
    bounds = zip(runs, lows, [*lows[1:], None], strict=False)
    return [run._replace(low=low, high=high) for run, low, high in bounds]


def restore(
    version: int, parts: list[tuple[bytes, bytes, bytes]], counters: dict[str, int]
) -> Counts:
    """Unpickle counts. Pickles name this function, so it keeps its name and its module."""
    return Counts(Contents.in_memory(unpickled(version, parts), COUNTS, counters))
