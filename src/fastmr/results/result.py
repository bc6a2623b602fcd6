"""The result of `map_reduce`."""

from collections.abc import Iterator
from itertools import islice
from operator import eq
from typing import Any

from .. import extras
from ..errors import brief
from .formats.text import RecordType
from .stored import PREVIEW, Contents, Stored, runs_of_pairs
lazy from .display import html_table


class Result[K, V](Stored):
    """Pairs, in the order of the reducer's input keys. They can be iterated any number of times.

    Two results are equal if they have the same pairs in the same order.

    >>> result = fastmr.map_reduce(fastmr.texts(["bb", "a", "cc"]), lambda s: [(len(s), s)], "list")
    >>> len(result), dict(result)
    (2, {1: ['a'], 2: ['bb', 'cc']})
    """

    def __iter__(self) -> Iterator[tuple[K, V]]:
        return self._items()

    def most_common(self, n: int | None = None) -> list[tuple[K, V]]:
        """Return the `n` pairs with the largest values, or all. Ties keep the result's order.

        >>> fastmr.map_reduce(fastmr.texts(["a", "bb"]), lambda s: [(s, len(s))]).most_common(1)
        [('bb', 2)]
        """
        return self._most_common(n)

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

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Result):
            return NotImplemented
        return self is other or (len(self) == len(other) and all(map(eq, self, other, strict=True)))

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (list(self), self.counters)

    def __repr__(self) -> str:
        shown = [brief(pair, 60) for pair in islice(self, 5)] + ["..."] * (len(self) > 5)
        return f"<Result of {len(self):,} pairs: [{', '.join(shown)}]>"

    def _repr_html_(self) -> str:
        return html_table(self._record_type.columns, islice(self, PREVIEW), f"{len(self):,} pairs")


def restore[K, V](pairs: list[tuple[K, V]], counters: dict[str, int]) -> Result[K, V]:
    """Unpickle a result. Pickles name this function, so it keeps its name and its module."""
    return Result(Contents.in_memory(runs_of_pairs(pairs), RecordType(is_counts=False), counters))
