"""A run of pairs as an Arrow table, whose types are those of its keys and values."""

from bisect import bisect
from datetime import datetime, time, timedelta
from typing import Any

lazy import numpy

from ... import extras
from ..._kernels.formats.arrays import plain_columns
from ..._kernels.objects.keys import plain
from ...errors import OutputError, brief
from .text import RecordType
lazy from ..._kernels.aliases import Column
lazy from ..._kernels.runs.run import Run

type Place = tuple[Any, ...]


def plain_table(run: Run, record_type: RecordType) -> Any:
    """Return the table if the kernel can make it, which is many times as fast, and else None."""
    columns = plain_columns(run)
    return columns and extras.need("pyarrow").table([*map(_array, columns)], record_type.columns)


def _array(column: Column) -> Any:
    pa = extras.need("pyarrow")
    name, n, buffers, inner = column
    children = [_array(child) for child in inner]
    if name == "struct":
        arrow_type = pa.struct([(f"f{i}", child.type) for i, child in enumerate(children)])
    else:
        arrow_type = getattr(pa, name)(*(child.type for child in children))
    wrapped = [None, *map(pa.py_buffer, buffers)]  # the first would say which values are null
    return pa.Array.from_buffers(arrow_type, n, wrapped, children=children)


def table_of_objects(run: Run, record_type: RecordType) -> Any:
    """Return the table of any pairs that have one, by way of Python's objects."""
    pa = extras.need("pyarrow")
    pairs = list(record_type.items(run))
    unfit = (pa.ArrowException, TypeError, ValueError, OverflowError)

    def table_of(pairs: list[tuple[Any, Any]]) -> Any:
        fields = _Fields(in_nanoseconds=set())
        columns = fields.columns(pairs)
        if fields.in_nanoseconds:  # the earlier times in those places have to be so too
            columns = _Fields(fields.in_nanoseconds).columns(pairs)
        return pa.table(columns, record_type.columns)

    def is_unfit(last: int) -> bool:
        try:
            table_of(pairs[: last + 1])
        except unfit:
            return True
        return False

    try:
        return table_of(pairs)
    except unfit as error:
        key, _ = pairs[bisect(range(len(pairs)), False, key=is_unfit)]
        message = f"the key {brief(key)} or its value does not fit a column: {error}"
        raise OutputError(message) from None


class _Fields:
    """Turns values into what Arrow takes, and keeps it from changing one type into another.

    A place is the path to a field. Those `in_nanoseconds` hold times too fine for Python's types.
    """

    def __init__(self, in_nanoseconds: set[Place]) -> None:
        self.in_nanoseconds = in_nanoseconds
        self._types: dict[Place, Any] = {}

    def columns(self, pairs: list[tuple[Any, Any]]) -> list[list[Any]]:
        return [[self._field(pair[i], (i,)) for pair in pairs] for i in (0, 1)]

    def _field(self, thing: Any, place: Place) -> Any:
        python_type = type(thing)
        if python_type.__module__ == "numpy":
            thing = plain(thing[()]) if not thing.ndim else thing.tolist()
            python_type = type(thing)
            if python_type.__module__ == "numpy" and thing.dtype.kind in "mM":
                self.in_nanoseconds.add(place)
                python_type = datetime if thing.dtype.kind == "M" else timedelta
        if thing is None:
            return None
        zone = getattr(thing, "tzinfo", None)
        field_type = float if python_type is int else python_type, zone is None
        if self._types.setdefault(place, field_type) != field_type:
            raise TypeError(f"{brief(thing, 40)} is not of the type of those before it")
        if isinstance(thing, (set, frozenset)) or (zone and isinstance(thing, time)):
            raise TypeError(f"Arrow has no type for {brief(thing, 40)}")
        if self.in_nanoseconds and place in self.in_nanoseconds:
            return _in_nanoseconds(thing, "M" if python_type is datetime else "m")
        if isinstance(thing, tuple):  # its items need not be of one type, so it cannot be a list
            names = getattr(thing, "_fields", None) or [f"f{i}" for i in range(len(thing))]
            thing = dict(zip(names, thing, strict=True))
        if isinstance(thing, (dict, frozendict)):
            return {name: self._field(item, (*place, name)) for name, item in thing.items()}
        if isinstance(thing, list):
            return [self._field(item, (*place, None)) for item in thing]
        return thing


def _in_nanoseconds(moment: Any, type_code: str) -> Any:
    given = numpy.array(moment, f"{type_code}8")[()]
    converted = given.astype(f"{type_code}8[ns]")
    if converted.astype(given.dtype) != given:
        raise ValueError(f"{moment} cannot be held in nanoseconds")
    return converted
