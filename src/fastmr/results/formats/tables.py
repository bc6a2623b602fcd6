"""Results as Arrow tables, and as Parquet."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, BinaryIO

from ... import extras
from ..._kernels.runs.export import columns
from ..._kernels.runs.grouped import group_column
from ...engine import costs
from ...engine.workspace import Workspace
from ...errors import OutputError
from ..output import Output
from .text import RecordType
lazy from ..._kernels.aliases import Data
lazy from ..._kernels.runs.run import Run
lazy from .pair_tables import plain_table, table_of_objects


def to_arrow(runs: Iterable[Run], record_type: RecordType) -> Any:
    pa = extras.need("pyarrow")
    tables = [table_of(run, record_type) for run in runs]
    schema = _common_schema([table.schema for table in tables], record_type)
    return pa.concat_tables([schema.empty_table(), *(_cast(table, schema) for table in tables)])


def table_of(run: Run, record_type: RecordType) -> Any:
    if record_type.is_counts:
        return _counts_table(record_type, _counts_buffers(record_type, run))
    return plain_table(run, record_type) or table_of_objects(run, record_type)


def write_parquet(output: Output, file: BinaryIO) -> None:
    """Write a row group for each key range."""
    record_type, (schema, cost) = output.record_type, schema_of(output)
    if record_type.is_counts:  # so that workers need not import Arrow
        buffers = output.map(partial(_apply, partial(_counts_buffers, record_type)), cost)
        write_tables(map(partial(_counts_table, record_type), buffers), schema, file)
    else:
        tables = output.map(partial(_apply, partial(table_of, record_type=record_type)), cost)
        write_tables(tables, schema, file)


def write_tables(tables: Iterable[Any], schema: Any, file: BinaryIO) -> None:
    try:
        with extras.need("pyarrow.parquet").ParquetWriter(
            file, schema, use_dictionary=False, write_page_checksum=True
        ) as writer:
            for table in tables:
                writer.write_table(_cast(table, schema))
    except NotImplementedError as error:
        raise OutputError(f"Parquet has no form for these pairs: {error}") from None


def schema_of(output: Output) -> tuple[Any, float]:
    """Return the schema that fits all of an output, and what its tables cost to make.

    Where a kernel makes them, that is 0, since a worker's pipe would cost more than the work.
    """
    record_type = output.record_type
    if record_type.is_counts:
        return _common_schema([], record_type), 0
    cost, schemas = 0, list(output.map(partial(_plain_schema, record_type), cost=0))
    if any(schema is None for schema in schemas):
        cost = costs.PYTHON_OBJECTS
        schemas = list(output.map(partial(_schema, record_type), cost))
    return _common_schema(schemas, record_type), cost


def _apply(function: Callable[[Run], Any], _: Workspace, __: int, run: Run) -> Any:
    return function(run)


def _plain_schema(record_type: RecordType, _: Workspace, __: int, run: Run) -> Any:
    table = plain_table(run, record_type)
    return None if table is None else table.schema


def _schema(record_type: RecordType, _: Workspace, __: int, run: Run) -> Any:
    return table_of(run, record_type).schema


def _counts_buffers(record_type: RecordType, run: Run) -> list[Data]:
    """Return the offsets and the text of each column of strings, and then the counts."""
    groups = group_column(run) if record_type.is_grouped else ()
    return [*groups, *columns(run, drop_prefixes=record_type.is_grouped)]


def _counts_table(record_type: RecordType, buffers: list[Data]) -> Any:
    pa = extras.need("pyarrow")
    *strings, counts = map(pa.py_buffer, buffers)
    n = len(counts) // 8
    arrays = [
        pa.Array.from_buffers(pa.large_string(), n, [None, offsets, text])
        for offsets, text in zip(strings[::2], strings[1::2], strict=True)
    ]
    arrays.append(pa.Array.from_buffers(pa.int64(), n, [None, counts]))
    return pa.table(arrays, record_type.columns)


def _common_schema(schemas: list[Any], record_type: RecordType) -> Any:
    pa = extras.need("pyarrow")
    types = {"group": pa.large_string(), "key": pa.large_string(), "count": pa.int64()}
    empty = pa.schema(
        (name, types[name] if record_type.is_counts else pa.null()) for name in record_type.columns
    )
    try:
        return pa.unify_schemas([empty, *schemas], promote_options="permissive")
    except pa.ArrowException as error:
        raise OutputError(f"the keys, or the values, are not all of one type: {error}") from None


def _cast(table: Any, schema: Any) -> Any:
    try:
        return table.cast(schema)
    except extras.need("pyarrow").ArrowException as error:
        raise OutputError(f"the keys, or the values, are not all of one type: {error}") from None
