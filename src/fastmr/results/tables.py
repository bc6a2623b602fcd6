"""Results as Arrow tables, and as Parquet."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO

from .. import extras
from .._kernels.lookup import columns
from ..engine import Engine
from ..engine.pieces import Segment
from ..engine.workspace import Workspace
from ..errors import OutputError, brief
from .text import Kind

if TYPE_CHECKING:
    from .._kernels.memory import Data
    from .._kernels.run import Run


def to_arrow(runs: Iterable[Run], kind: Kind) -> Any:
    pa = extras.need("pyarrow")
    tables = [
        _counts_table(columns(run)) if kind.is_counts else _pairs_table(run, kind) for run in runs
    ]
    schema = _common_schema([table.schema for table in tables], kind)
    return pa.concat_tables([schema.empty_table(), *(_cast(table, schema) for table in tables)])


def write_parquet(engine: Engine, segments: list[Segment], kind: Kind, file: BinaryIO) -> None:
    """A row group for each segment. Pairs are read twice, first for their types."""
    if kind.is_counts:
        schema = _common_schema([], kind)
        tables: Iterable[Any] = map(_counts_table, engine.run(_columns, segments))
    else:
        schema = _common_schema(list(engine.run(partial(_schema, kind), segments, 20)), kind)
        tables = engine.run(partial(_table, kind), segments, 20)
    try:
        with extras.need("pyarrow.parquet").ParquetWriter(
            file, schema, use_dictionary=False
        ) as writer:
            for table in tables:
                writer.write_table(_cast(table, schema))
    except NotImplementedError as error:
        raise OutputError(f"Parquet has no form for these pairs: {error}") from None


def _columns(_: Workspace, segment: Segment) -> tuple[Data, Data, Data]:
    return columns(segment.read())


def _table(kind: Kind, _: Workspace, segment: Segment) -> Any:
    return _pairs_table(segment.read(), kind)


def _schema(kind: Kind, workspace: Workspace, segment: Segment) -> Any:
    return _table(kind, workspace, segment).schema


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


def _pairs_table(run: Run, kind: Kind) -> Any:
    pa = extras.need("pyarrow")
    pairs = list(kind.items(run))

    def table_of(pairs: list[tuple[Any, Any]]) -> Any:
        return pa.table(
            {name: [_field(pair[i]) for pair in pairs] for i, name in enumerate(kind.columns)}
        )

    def is_unfit(n: int) -> bool:
        try:
            table_of(pairs[: n + 1])
        except (pa.ArrowException, TypeError, ValueError, OverflowError):
            return True
        return False

    try:
        return table_of(pairs)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        from bisect import bisect

        key, _ = pairs[bisect(range(len(pairs)), False, key=is_unfit)]
        raise OutputError(
            f"the key {brief(key)} or its value does not fit a column: {error}"
        ) from None


def _field(thing: Any) -> Any:
    """A tuple's items need not be of one type, so it becomes a struct rather than a list."""
    if isinstance(thing, tuple):
        names = getattr(thing, "_fields", None) or [f"f{i}" for i in range(len(thing))]
        return dict(zip(names, map(_field, thing), strict=True))
    if isinstance(thing, (set, frozenset)):
        raise TypeError("there is no form for a set")
    return list(map(_field, thing)) if isinstance(thing, list) else thing


def _common_schema(schemas: list[Any], kind: Kind) -> Any:
    pa = extras.need("pyarrow")
    types = (pa.large_string(), pa.int64()) if kind.is_counts else (pa.null(), pa.null())
    empty = pa.schema(zip(kind.columns, types, strict=True))
    try:
        return pa.unify_schemas([empty, *schemas], promote_options="permissive")
    except pa.ArrowException as error:
        raise OutputError(f"the keys, or the values, are not all of one type: {error}") from None


def _cast(table: Any, schema: Any) -> Any:
    try:
        return table.cast(schema)
    except extras.need("pyarrow").ArrowException as error:
        raise OutputError(f"the keys, or the values, are not all of one type: {error}") from None
