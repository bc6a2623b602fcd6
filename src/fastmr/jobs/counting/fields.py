"""`field_count`: one key from each record."""

import re
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, NamedTuple, overload
lazy from typing import Unpack

from ..._kernels.scan.fields import LAST, Fields
from ..._kernels.scan.scanners import LINE_CUTS
from ...engine import Engine, costs
from ...engine.runs import StoredRun
from ...errors import InputError, OptionError, brief
from ...filters import Filters, checked_text, key_filter_of
from .job import CountingJob, CountOptions
from .labels import Labelling, Name
lazy from ..._kernels.scan.cuts import Cuts
lazy from ..._kernels.scan.filters import KeyFilter
lazy from ..._kernels.scan.scanners import Scanner
lazy from ...inputs.sources import Source
lazy from ...patterns.shortcuts import required_text
lazy from ...results.counts import Counts
lazy from ...results.groups import Groups

type Ranges = list[tuple[int, int | None]]  # first and last, from 1; None is the end of the line


@overload
def field_count(
    source: Source, field: int | str | None = ..., *, sep: str | None = ..., quoted: bool = ...,
    by: None = ..., by_file: Literal[False] = ..., **options: Unpack[CountOptions],
) -> Counts: ...  # fmt: skip
@overload
def field_count(
    source: Source, field: Name | None = ..., *, by: Name, **options: Any
) -> Groups: ...
@overload
def field_count(
    source: Source, field: Name | None = ..., *, by_file: Literal[True], **options: Any
) -> Groups: ...
def field_count(
    source: Source,
    field: int | str | None = None,
    *,
    sep: str | None = None,
    quoted: bool = False,
    by: Name | None = None,
    by_file: bool = False,
    **options: Any,
) -> Counts | Groups:
    """Count one key for each record: the fields that `field` names, as `cut` does, or all of it.

    `field` is like 7, "1,9", "2-4", "3-" or "last". Fields end at `sep`, or else at any spaces
    and tabs. With `quoted`, text in double quotes is one field. The rest is as for `word_count`,
    but without `column`, the names in `where`, `weight` and `by` are those of single fields.

    >>> index = fastmr.texts(["9:1:Civil Engineering", "9:2:Category:Engineering", "9:3:Law"])
    >>> fastmr.field_count(index, "3-", sep=":", suffix="Engineering").total()
    2
    """
    job = FieldJob(source, field=field, sep=sep, quoted=quoted, by=by, by_file=by_file, **options)
    return job.result()


class FieldJob(CountingJob):
    consumer = "fields"

    def __init__(
        self, source: Source, *, field: Any = None, sep: Any = None, quoted: bool = False,
        **options: Any,
    ) -> None:  # fmt: skip
        if sep is not None and (not checked_text("sep", sep) or "\n" in sep or "\r" in sep):
            raise OptionError(f"`sep` must be some text within a line, not {sep!r}")
        labelling = Labelling.taken_from(options)
        labels_are_fields = labelling.names and options.get("column") is None
        if field is None and not labels_are_fields and (quoted or sep is not None):
            raise OptionError(f"`{'quoted' if quoted else 'sep'}` needs `field`")
        if quoted and sep and '"' in sep:
            raise OptionError("`sep` cannot hold a quote when `quoted` is on")
        self.field = field
        keys = FieldKeys(parse_ranges(field), sep=sep, quoted=bool(quoted))
        super().__init__(source, keys, labelling, **options)

    def count(self, engine: Engine) -> list[StoredRun]:
        runs = super().count(engine)
        for number, name in enumerate(self.labelling.names, 1):
            self._count_lacking(number, name)
        n_lacking = self._count_lacking(0, self.field)
        if not self.filters.drop_keys:  # else some lines were passed over unseen
            self.counters["lines_without_field"] = n_lacking
            if n_lacking:
                lines = "1 line that lacks" if n_lacking == 1 else f"{n_lacking:,} lines that lack"
                self.warn(engine, f"skipped {lines} field {self.field}")
        return runs

    def _count_lacking(self, number: int, field: Any) -> int:
        """Return how many lines lacked a field (number 0 is the key's), or raise if all did."""
        n_complete = self.counters.pop(f"complete {number}", 0)
        n_lacking = self.counters.pop(f"lacking {number}", 0)
        if n_lacking and not n_complete:
            name = self.splits[0].name + " and the rest" * (len(self.splits) > 1)
            line = "line that `where` chooses" if self.labelling.where and not number else "line"
            raise InputError(f"{name}: no {line} has field {field}. Is the separator right?")
        return n_lacking


def parse_ranges(field: Any) -> Ranges:
    ranges: Ranges = []
    for part in [] if field is None else str(field).split(","):
        if part.strip() == "last":
            ranges.append(LAST)
            continue
        match = re.fullmatch(r"\s*([0-9]{0,9})(-?)([0-9]{0,9})\s*", part)
        first, dash, last = match.groups() if match else ("", "", "")
        start = int(first or 1)
        end = int(last) if last else None if dash else start
        if (
            not (first or last)
            or (last and not dash)
            or start < 1
            or (end is not None and end < start)
        ):
            raise OptionError(
                f"`field` counts from 1 and is like 7, 1,9, 2-4, 3- or last, not {brief(field, 40)}"
            )
        ranges.append((start, end))
    if isinstance(field, int) and field < 0:
        raise OptionError(f"`field` counts from 1, so it cannot be {field}")
    return ranges


class FieldKeys(NamedTuple):
    """Makes a key of some fields of each line."""

    ranges: Ranges
    sep: str | None
    quoted: bool

    @property
    def cost(self) -> float:
        return costs.PLAIN

    @property
    def cuts(self) -> Cuts:
        return LINE_CUTS

    def kernels(
        self, filters: Filters, *, folds_first: bool = False
    ) -> tuple[Scanner, KeyFilter | None]:
        scanner = Fields(
            self.ranges,
            sep=self.sep,
            quoted=self.quoted,
            lower=filters.lower,
            key_filter=key_filter_of(vocabulary=filters.known(), **filters.literals),
            needle="" if filters.lower or self.quoted else self._needle(filters),
        )
        return scanner, key_filter_of(stopwords=filters.stopwords, keep=filters.test())

    def columns(self, labelling: Labelling, *, has_column: bool) -> tuple[str, ...]:
        if has_column:
            return labelling.columns(has_column=True)
        for name, option in labelling.names.items():
            if not re.fullmatch("last|0*[1-9][0-9]{0,8}", str(name)):
                raise OptionError(
                    f"without `column`, `{option}` takes a field's number or last, "
                    f"not {brief(name, 40)}"
                )
        return ()

    def label_scanners(self, labelling: Labelling) -> list[Fields]:
        return [
            Fields(parse_ranges(name), sep=self.sep, quoted=self.quoted) for name in labelling.names
        ]

    def _needle(self, filters: Filters) -> str:
        """Return text that a line must hold for its key to pass. It cannot span joined fields."""
        required = [*filters.literals.values()]
        required.append(required_text(filters.matching) if filters.matching else "")
        is_contiguous = not self.ranges or (self.sep and len(self.ranges) == 1)
        breaks = "\n\r" + ("" if is_contiguous else self.sep or " ")
        return max(re.split(f"[{re.escape(breaks)}]", "\n".join(required)), key=len)

    def running(self) -> AbstractContextManager[dict[str, int]]:
        return nullcontext({})

    def counters(self, scanner: Any, label_scanners: list[Fields]) -> dict[str, int]:
        counters = {}
        for number, fields in enumerate([scanner, *label_scanners]):
            counters[f"complete {number}"] = fields.n_complete
            counters[f"lacking {number}"] = fields.n_lacking
        return counters
