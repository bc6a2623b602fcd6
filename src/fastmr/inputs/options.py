"""The options that say what a job's records are."""

import re
from typing import Any, Literal, NamedTuple

from ..errors import OptionError, brief, whole_number
from ..storage.compression import split_suffix
from .decoding import Decoding
lazy from .._kernels.records.passages import Headed, Paragraphs, Passages, Whole

RECORDS = ("line", "paragraph", "file", "row")
FORMATS = ("jsonl", "csv", "tsv", "parquet")
FORMAT_OF_SUFFIX = {".ndjson": "jsonl", ".json": "jsonl"} | {f".{name}": name for name in FORMATS}

# What takes the records: a tokenizer, the scanner of fields, or a mapper.
type Consumer = Literal["tokens", "fields", "mapper"]


class RecordStart(NamedTuple):
    """The pattern that is found in the first line of each record."""

    pattern: re.Pattern[str]
    needle: str  # text that every match holds

    def passages(self) -> Passages:
        plain = self.pattern.pattern.removeprefix("^")
        is_literal = self.pattern.flags == re.UNICODE and plain in (
            self.needle,
            re.escape(self.needle),
        )
        return Headed(
            None if is_literal else self.pattern.search,
            needle=self.needle,
            is_anchored=is_literal and plain != self.pattern.pattern,
        )


class InputFormat(NamedTuple):
    """How sources become records."""

    decoding: Decoding
    consumer: Consumer = "tokens"
    records: str | RecordStart | None = None
    columns: tuple[str, ...] = ()  # that make up a record
    further_columns: tuple[str, ...] = ()  # that are read beside it
    format: str | None = None
    max_bad_records: int = 0
    limit: int | None = None
    has_one_file: bool = False  # so a column that its header lacks is an error at once
    keeps_empty: bool = False  # so that in JSON and Parquet an empty string is not a null

    @classmethod
    def of(
        cls,
        consumer: Consumer,
        *,
        encoding: str = "utf-8",
        errors: str = "strict",
        records: Any = None,
        record_start: RecordStart | None = None,
        column: Any = None,
        format: Any = None,
        max_bad_records: Any = 0,
        limit: Any = None,
    ) -> InputFormat:
        """Check the user's options."""
        columns = _column_names(column)
        for option, value, choices in (("records", records, RECORDS), ("format", format, FORMATS)):
            if value is not None and value not in choices:
                listed = ", ".join(choices)
                raise OptionError(f"`{option}` must be one of {listed}, not {brief(value)}")
        if records and record_start:
            raise OptionError("`record_start` takes the place of `records`, so give only one")
        if records == "file" and columns:
            raise OptionError("`records` 'file' does not go with `column`, whose cells are records")
        if records == "row" and consumer != "mapper":
            raise OptionError("`records` 'row' is for a mapper. To count, name a `column`")
        if format and not columns and records != "row":
            raise OptionError("`format` needs `column`, or for a mapper `records` 'row'")
        return cls(
            Decoding(encoding, errors),
            consumer,
            records=records or record_start,
            columns=columns,
            format=format,
            max_bad_records=whole_number("max_bad_records", max_bad_records, least=0),
            limit=None if limit is None else whole_number("limit", limit, least=0),
        )

    @property
    def reads_tables(self) -> bool:
        return bool(self.columns) or self.records == "row"

    @property
    def reads_lines(self) -> bool:
        """Whether the kernels can take blocks of a file as they are, and find its lines."""
        skips_records = self.consumer == "mapper" and self.max_bad_records > 0
        return not (self.columns or skips_records) and self.records in (None, "line")

    @property
    def all_columns(self) -> tuple[str, ...]:
        return self.columns + self.further_columns

    def format_of(self, name: str) -> str | None:
        """Return "text" or the format of a table, or None if a file's name does not tell it."""
        if not self.reads_tables:
            return "text"
        return self.format or FORMAT_OF_SUFFIX.get(split_suffix(name)[0])

    def passages(self) -> Passages:
        """Make the kernel that divides text into records."""
        if isinstance(self.records, RecordStart):
            return self.records.passages()
        return {"paragraph": Paragraphs, "file": Whole}.get(self.records or "line", Passages)()

    @property
    def divides_cells(self) -> bool:
        return self.records not in (None, "file", "row")


def _column_names(column: Any) -> tuple[str, ...]:
    if column is None:
        return ()
    names = tuple(column) if isinstance(column, (list, tuple)) else (column,)
    if not names or not all(isinstance(name, str) for name in names):
        raise OptionError(
            f"`column` must be a column's name or a list of them, not {brief(column)}"
        )
    try:
        "".join(names).encode()
    except UnicodeEncodeError:
        raise OptionError(f"`column` is not valid Unicode: {brief(column)}") from None
    return names
