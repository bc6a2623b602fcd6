"""Results as Arrow tables, and as Parquet."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO

from ... import extras
from ..._kernels.objects.keys import plain
from ..._kernels.runs.export import columns
from ...engine import costs
from ...engine.workspace import Workspace
from ...errors import OutputError, brief
from ..output import Output
from .text import RecordType

if TYPE_CHECKING:
    from ..._kernels.core.memory import Data
    from ..._kernels.runs.run import Run

Place = tuple[Any, ...]


def to_arrow(runs: Iterable[Run], record_type: RecordType) -> Any:
    pa = extras.need("pyarrow")
    tables = [
        _counts_table(columns(run)) if record_type.is_counts else _pairs_table(run, record_type)
        for run in runs
    ]
    schema = _common_schema([table.schema for table in tables], record_type)
    return pa.concat_tables([schema.empty_table(), *(_cast(table, schema) for table in tables)])


def write_parquet(output: Output, file: BinaryIO) -> None:
    """Write a row group for each key range. Pairs are read twice, first for their types."""
    record_type = output.record_type
    if record_type.is_counts:
        schema = _common_schema([], record_type)
        # Unless there is more to do, a worker's pipe would cost more than the work.
        tables: Iterable[Any] = map(_counts_table, output.map(_columns, cost=0))
    else:
        schemas = output.map(partial(_schema, record_type), costs.PYTHON_OBJECTS)
        schema = _common_schema(list(schemas), record_type)
        tables = output.map(partial(_table, record_type), costs.PYTHON_OBJECTS)
    try:
        with extras.need("pyarrow.parquet").ParquetWriter(
            file, schema, use_dictionary=False, write_page_checksum=True
        ) as writer:
            for table in tables:
                writer.write_table(_cast(table, schema))
    except NotImplementedError as error:
        raise OutputError(f"Parquet has no form for these pairs: {error}") from None


def _columns(_: Workspace, __: int, run: Run) -> tuple[Data, Data, Data]:
    return columns(run)


def _table(record_type: RecordType, _: Workspace, __: int, run: Run) -> Any:
    return _pairs_table(run, record_type)


def _schema(record_type: RecordType, _: Workspace, __: int, run: Run) -> Any:
    return _pairs_table(run, record_type).schema


def _counts_table(buffers: tuple[Data, Data, Data]) -> Any:
    pa = extras.need("pyarrow")
    offsets, text, counts = map(pa.py_buffer, buffers)
    n = len(counts) // 8
    return pa.table(
        {
            "key": pa.Array.from_buffers(pa.large_string(), n, [None, offsets, text]),
            "count": pa.Array.from_buffers(pa.int64(), n, [None, counts]),
        }
    )


def _pairs_table(run: Run, record_type: RecordType) -> Any:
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
        if isinstance(thing, dict):
            return {name: self._field(item, (*place, name)) for name, item in thing.items()}
        if isinstance(thing, list):
            return [self._field(item, (*place, None)) for item in thing]
        return thing


def _in_nanoseconds(moment: Any, type_code: str) -> Any:
    import numpy

    given = numpy.array(moment, f"{type_code}8")[()]
    converted = given.astype(f"{type_code}8[ns]")
    if converted.astype(given.dtype) != given:
        raise ValueError(f"{moment} cannot be held in nanoseconds")
    return converted


def _common_schema(schemas: list[Any], record_type: RecordType) -> Any:
    pa = extras.need("pyarrow")
    types = (pa.large_string(), pa.int64()) if record_type.is_counts else (pa.null(), pa.null())
    empty = pa.schema(zip(record_type.columns, types, strict=True))
    try:
        return pa.unify_schemas([empty, *schemas], promote_options="permissive")
    except pa.ArrowException as error:
        raise OutputError(f"the keys, or the values, are not all of one type: {error}") from None


def _cast(table: Any, schema: Any) -> Any:
    try:
        return table.cast(schema)
    except extras.need("pyarrow").ArrowException as error:
        raise OutputError(f"the keys, or the values, are not all of one type: {error}") from None
