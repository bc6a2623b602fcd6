"""The options by which a record decides how its keys count, such as `where`, `weight` and `by`."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, cast

from ...errors import OptionError, brief
from ...filters import checked_text, compiled
lazy from ..._kernels.count.batcher import Batcher
lazy from ..._kernels.records.cells import Cells
lazy from ..._kernels.records.labels import Choice, Labels
lazy from ..._kernels.scan.filters import KeyFilter
lazy from ...inputs.records import Records
lazy from ...patterns.shortcuts import required_text

type Name = str | int  # of a column, or a field's number
type Where = Mapping[Any, str | float | re.Pattern[str]]


class Labelling(NamedTuple):
    """Says which records count, in which group, for how much and how often."""

    where: Sequence[tuple[Name, str | re.Pattern[str]]] = ()
    weight: Name | None = None
    by: Name | None = None
    by_file: bool = False
    once_per_record: bool = False

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Labelling:
        """Remove its own from a job's options, and check them, but for what their names mean."""
        where, weight, by, by_file, once = (options.pop(name, None) for name in cls._fields)
        if by is not None and by_file:
            raise OptionError("`by` and `by_file` both make groups, so give only one of them")
        if where is not None and not isinstance(where, Mapping):
            raise OptionError(f"`where` must be a dict of names and values, not {brief(where)}")
        if where and None in where:
            raise OptionError("`where` needs the name of a column or a field, not None")
        tests = [(name, _wanted(value)) for name, value in (where or {}).items()]
        for option, name in (("weight", weight), ("by", by)):
            if not isinstance(name, Hashable):
                raise OptionError(f"`{option}` takes one name, not {brief(name)}")
        return cls(tests, weight, by, by_file=bool(by_file), once_per_record=bool(once))

    @property
    def names(self) -> dict[Name, str]:
        """Each name, with an option that gives it."""
        others = {self.weight: "weight", self.by: "by"}
        return {name: "where" for name, _ in self.where} | {
            name: option for name, option in others.items() if name is not None
        }

    @property
    def is_grouped(self) -> bool:
        return self.by is not None or self.by_file

    @property
    def needs_records(self) -> bool:
        """Whether each record must be seen by itself, even if it is a line."""
        return bool(self.names) or self.once_per_record

    def batcher(self) -> Batcher | None:
        """Return the kernel that applies these options to keys, unless they leave keys alone."""
        steps = {
            "is_grouped": self.is_grouped,
            "is_weighted": self.weight is not None,
            "once_per_record": self.once_per_record,
        }
        if not any(steps.values()):
            return None
        return Batcher(**steps)

    def columns(self, *, has_column: bool) -> tuple[str, ...]:
        """Return the names, which must be those of columns."""
        for name, option in self.names.items():
            if not has_column:
                raise OptionError(f"`{option}` names a column here, so it needs `column`")
            if not isinstance(name, str):
                raise OptionError(f"with `column`, `{option}` names a column, not {brief(name)}")
        return tuple(checked_text(option, name) for name, option in self.names.items())

    def labels(self, records: Records, name: Name) -> Labels:
        """Return one of the names' labels. `further_columns` must have all, in order."""
        return Labels(records.further_columns[list(self.names).index(name)], records.rows)

    def chosen(self, records: Records, *, in_place: bool = False) -> Records:
        """Make nulls of the records that `where` leaves out, and faults of bad weights."""
        if not records.rows or not (self.where or self.weight is not None):
            return records
        choice, faults = Choice(cast("Cells", records.values)), records.faults
        for name, wanted in self.where:
            if isinstance(wanted, str):
                choice.keep_equal(self.labels(records, name), wanted)
            else:
                test = KeyFilter(contains=required_text(wanted), keep=wanted.search)
                choice.keep_passing(self.labels(records, name), test)
        if self.weight is not None:
            bad_weights = choice.keep_numbers(self.labels(records, self.weight))
            if records.starts_in_row:  # the part that has its start reports it
                bad_weights.pop(records.rows[0], None)
            faults = bad_weights | faults
        return records._replace(values=choice.cells(in_place=in_place), faults=faults)


def _wanted(value: Any) -> str | re.Pattern[str]:
    """Return a value of `where` as a pattern, or as the text that JSON has for it."""
    if isinstance(value, re.Pattern):
        return compiled("where", value)
    if isinstance(value, str) or not hasattr(value, "__float__"):
        return checked_text("where", value)
    text = str(value)
    if text.endswith(".0"):  # Arrow spells such a float as a whole number
        return re.compile(rf"\A{text[:-2]}(\.0)?\Z")
    return {"True": "true", "False": "false"}.get(text, text)
