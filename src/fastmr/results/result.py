"""The result of `map_reduce`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from .. import extras
from ..engine.runs import InMemory, StoredRun
from ..errors import brief
from .formats.text import RecordType
from .stored import PREVIEW, Contents, Stored


class Result(Stored):
    """Pairs, in the order of the reducer's input keys. They can be iterated any number of times.

    >>> result = fastmr.map_reduce(fastmr.texts(["bb", "a", "cc"]), lambda s: [(len(s), s)], "list")
    >>> len(result), dict(result)
    (2, {1: ['a'], 2: ['bb', 'cc']})
    """

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return self._items()

    def to_pandas(self) -> Any:
        """Return a `DataFrame` with the columns `key` and `value`.

        >>> fastmr.map_reduce(fastmr.texts(["a"]), lambda s: [(s, 1)]).to_pandas().values.tolist()
        [['a', 1]]
        """
        pandas, pairs = extras.need("pandas"), list(self)
        columns = {
            name: [pair[i] for pair in pairs] for i, name in enumerate(self._record_type.columns)
        }
        return pandas.DataFrame(
            {  # mixed types stay as they are, so that no integer is rounded to a float
                name: pandas.Series(cells, dtype=object if len({*map(type, cells)}) > 1 else None)
                for name, cells in columns.items()
            }
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (list(self), self.counters)

    def __repr__(self) -> str:
        shown = [brief(pair, 60) for pair in islice(self, 5)] + ["..."] * (len(self) > 5)
        return f"<Result of {len(self):,} pairs: [{', '.join(shown)}]>"

    def _repr_html_(self) -> str:
        from .display import html_table

        return html_table(self._record_type.columns, islice(self, PREVIEW), f"{len(self):,} pairs")


def restore(pairs: list[tuple[Any, Any]], counters: dict[str, int]) -> Result:
    """Unpickle a result. Pickles name this function, so it keeps its name and its module."""
    from .._kernels.objects.pairs import PairWriter

    runs: list[StoredRun] = []
    output = PairWriter(16 << 20, lambda run: runs.append(StoredRun.of(InMemory(run))))
    output.extend(pairs)
    output.flush()
    return Result(Contents.in_memory(runs, RecordType(is_counts=False), counters))
