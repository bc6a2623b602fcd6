"""Finds which columns of a saved table hold its keys, its counts and any groups."""

import re
from typing import Any, NamedTuple, cast

from ... import extras
from ...errors import InputError, LineFault, brief
from ...inputs.reader import Reader, Split
from ...inputs.splits import WholeFile
from ...results.formats.files import STYLES
from ...storage import store_for
from ...storage.compression import split_suffix
lazy from ...inputs.options import InputFormat
lazy from ...inputs.tables.parquet import reporting_damage

NOT_A_COUNT = "this is not a key and its count"


class Columns(NamedTuple):
    """The names of a table's columns. A result's pairs have a `value` in place of a `count`."""

    key: str = "key"
    number: str = "count"
    group: str | None = None

    @classmethod
    def among(cls, names: list[str]) -> Columns:
        number = "value" if "value" in names and "count" not in names else "count"
        return cls("key", number, "group" if "group" in names else None)


def format_of(split: Split, reader: Reader) -> InputFormat | None:
    """Return how to read a saved file, or None if it is an empty table.

    TSV is read as lines. Of a table, the key is the record and the other columns are beside it.
    """
    if (style := STYLES.get(split_suffix(split.name)[0])) is None:
        return reader.input_format
    look = {"csv": _in_csv, "jsonl": _in_json, "parquet": _in_parquet}[style]
    try:
        columns = look(split, reader) if split.size >= 0 else Columns()  # a pipe has no second read
    except LineFault as fault:
        raise reader.placed(fault, split) from None
    if columns is None:
        return None
    further = (columns.number,) if columns.group is None else (columns.number, columns.group)
    return reader.input_format._replace(
        format=style, columns=(columns.key,), further_columns=further, keeps_empty=True
    )


def _in_csv(split: Split, reader: Reader) -> Columns | None:
    """Have the reader of tables seek each name that a column may have."""
    seeking = reader.input_format._replace(
        format="csv", columns=("key", "count", "value", "group"), has_one_file=False
    )
    records = next(split.records(reader._replace(input_format=seeking)), None)
    if records is None or records.columns_seen is None:
        return None
    found, names = records.columns_seen
    columns = Columns.among(list(found))
    if not {columns.key, columns.number} <= found.keys():
        raise _other_columns(names)
    return columns


def _in_json(split: Split, reader: Reader) -> Columns | None:
    as_rows = reader._replace(input_format=reader.input_format._replace(records="row"))
    records = next((records for records in split.records(as_rows) if records.rows), None)
    if records is None:
        return None
    if not isinstance(row := cast("list[Any]", records.values)[0], dict):
        return Columns()  # reading it will say what is wrong
    columns = Columns.among(list(row))
    types = type(row.get("key")), type(row.get(columns.number)), type(row.get("group", ""))
    if types != (str, int, str):
        raise InputError(f"{reader.describe(records.place(0))}: {NOT_A_COUNT}")
    return columns


def _in_parquet(split: Split, _: Reader) -> Columns:
    """Take the columns by their names or, if there are just two, by their order."""
    assert isinstance(split, WholeFile)
    with store_for(split.file.path).open(split.file) as file, reporting_damage():
        schema = extras.need("pyarrow.parquet").read_schema(file)
    names, columns = schema.names, Columns.among(schema.names)
    if len(names) == 2 and not {columns.key, columns.number} <= set(names):
        columns = Columns(*names)
    for name, kind in zip(columns, ("string", "int", "string"), strict=True):
        if name is None:
            continue
        if names.count(name) != 1:
            raise _other_columns(names)
        arrow_type = schema.field(name).type
        if not re.fullmatch(rf"null|(dictionary<values=)?(u|large_)?{kind}.*", str(arrow_type)):
            raise LineFault(f"{NOT_A_COUNT}: the column {name!r} holds {arrow_type}")
    return columns


def _other_columns(names: list[str]) -> LineFault:
    return LineFault(f"the columns should be key and count, not {brief(names)}")
