"""Collects what tasks find amiss as they read: bad records, and files that lack a column."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ..errors import InputError, JobError, LineFault, brief
lazy from .blocks import Place
lazy from .reader import Reader, Split
lazy from .records import Records

N_SHOWN = 3  # of the bad records
N_FILES_SHOWN = 10
MAX_NAMES = 100  # of the columns of one file


class BadRecord(NamedTuple):
    source_index: int
    place: Place
    cause: str
    is_mappers: bool

    def order(self) -> tuple[object, ...]:
        place = self.place
        return self.source_index, place.name, place.range.start if place.range else 0, place.number


class FileColumns(NamedTuple):
    found: set[str]  # of those that the job wants
    names: dict[str, None]  # some that it has, in order


class Findings:
    """Holds what one task has found, or what all of a job's tasks have."""

    def __init__(self) -> None:
        self.n_bad = 0
        self._first_bad: list[BadRecord] = []
        self._files: dict[str, FileColumns] = {}

    def read(
        self, split: Split, reader: Reader, choose: Callable[[Records], Records] | None = None
    ) -> Iterator[Records]:
        """Yield a split's records, having noted their faults. One that may not pass is raised.

        `choose` sees each batch first, and may make nulls or faults of some records.
        """
        for records in map(choose, split.records(reader)) if choose else split.records(reader):
            for row, fault in sorted(records.faults.items()):
                place = records.origin.place(row).moved(fault.n_lines_down)
                if not (fault.may_skip and reader.input_format.max_bad_records):
                    advice = ". `max_bad_records` can skip such records" * fault.may_skip
                    raise InputError(f"{reader.describe(place)}: {fault.cause}{advice}")
                self.skip(BadRecord(records.source_index, place, fault.cause, is_mappers=False))
            if seen := records.columns_seen:
                self._add_columns(records.origin.start.name, seen.first_rows, seen.names)
            yield records
            self.check(reader)

    def skip(self, record: BadRecord) -> None:
        self._add_bad(1, [record])

    def add(self, other: Findings) -> None:
        self._add_bad(other.n_bad, other._first_bad)
        for name, columns in other._files.items():
            self._add_columns(name, columns.found, columns.names)

    def check(self, reader: Reader) -> None:
        """Raise an error if there have been too many bad records."""
        if self.n_bad > (most := reader.input_format.max_bad_records):
            kind = JobError if self._first_bad[0].is_mappers else InputError
            message = f"there are more bad records than `max_bad_records` {most:,} allows"
            raise kind(f"{message}: {self._some_bad(reader)}")

    def warnings(self, reader: Reader) -> Iterator[str]:
        """Describe what a whole job has found. A column that no file has is an error."""
        for column in dict.fromkeys(reader.input_format.all_columns):
            lacking = sorted(name for name, file in self._files.items() if column not in file.found)
            if lacking and len(lacking) == len(self._files):
                names = {name: None for file in lacking for name in self._files[file].names}
                raise no_such_column(column, names).placed(lacking[0])
            if lacking:
                n_more = len(lacking) - N_FILES_SHOWN
                files = ", ".join(lacking[:N_FILES_SHOWN]) + f" and {n_more:,} more" * (n_more > 0)
                yield f"there is no column {column!r} in {files}"
        if self.n_bad:
            records = "1 bad record" if self.n_bad == 1 else f"{self.n_bad:,} bad records"
            yield f"skipped {records}: {self._some_bad(reader)}"

    def _add_bad(self, n: int, records: list[BadRecord]) -> None:
        self.n_bad += n
        self._first_bad = sorted(self._first_bad + records, key=BadRecord.order)[:N_SHOWN]

    def _add_columns(self, file: str, found: Iterable[str], names: Iterable[str]) -> None:
        columns = self._files.setdefault(file, FileColumns(set(), {}))
        columns.found.update(found)
        if len(columns.names) < MAX_NAMES:
            columns.names.update(dict.fromkeys(names))

    def _some_bad(self, reader: Reader) -> str:
        return "; ".join(f"{reader.describe(bad.place)}: {bad.cause}" for bad in self._first_bad)


def no_such_column(column: str, names: Iterable[object]) -> LineFault:
    return LineFault(f"there is no column {column!r}; the columns are {brief(list(names), 600)}")
