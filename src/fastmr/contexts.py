"""What user code can know about the record that it was given."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from operator import index

from .errors import Error

BUILT_IN_COUNTERS = (
    "map_input_records", "map_output_records", "reduce_input_groups", "reduce_output_records",
)  # fmt: skip


class Context:
    """`path`, `offset` and `source_index` describe a mapper's record; elsewhere they are None."""

    def __init__(self) -> None:
        self.path: str | None = None
        self.source_index: int | None = None
        self.counters: dict[str, int] = {}
        self.find_offset: Callable[[], int | None] = lambda: None

    @property
    def offset(self) -> int | None:
        """Where the line starts in its file, in bytes after decompression."""
        return self.find_offset()

    def count(self, name: str, n: int = 1) -> None:
        """Add to a counter of the job's, which its result has in `counters`."""
        if not isinstance(name, str) or name in BUILT_IN_COUNTERS:
            raise ValueError(f"a counter's name is a str that fastmr does not use, not {name!r}")
        self.counters[name] = self.counters.get(name, 0) + index(n)


CURRENT: ContextVar[Context] = ContextVar("fastmr.context")


def context() -> Context:
    """The record's `path`, `offset` and `source_index`, and `count(name, n=1)`, inside a job.

    >>> def mapper(line):
    ...     fastmr.context().count("lines seen")
    ...     yield line, fastmr.context().offset
    >>> list(fastmr.map_reduce(fastmr.texts(["ab", "c"]), mapper))
    [('ab', 0), ('c', 3)]
    """
    try:
        return CURRENT.get()
    except LookupError:
        raise Error("fastmr.context() works only inside a job's own functions") from None
