"""JSON Lines: one object a line."""

from functools import cached_property
from typing import Any

from ..._kernels.records.jsonl import JsonParser
from ..._kernels.scan.scanners import LINE_CUTS
from ..layouts import Layout, Parsed
from ..records import ColumnsSeen
from .rows import limit_to
lazy from ..._kernels.aliases import Data

SAMPLE_BYTES = 1 << 12  # of the rows whose columns a message lists


class JsonLines(Layout):
    @cached_property
    def kernel(self) -> JsonParser:
        return JsonParser(replaces=self.input_format.decoding.errors == "replace")

    def first_cut(self, lines: Data) -> int:
        return 0

    def last_cut(self, lines: Data, *, in_record: bool) -> int:
        return len(lines)

    def parse(self, lines: Data) -> Parsed:
        wanted, columns = self.input_format.all_columns, []
        objects: list[Any] = []
        if self.input_format.records == "row":
            objects, positions, faults = self.kernel.rows(lines)
            first_rows = limit_to(wanted, objects) if wanted else {}
        else:
            faults, first_rows = {}, {}
            for name in wanted:
                cells, positions, more_faults, first_row = self.kernel.column(
                    lines,
                    name,
                    allows_lists=name not in self.input_format.further_columns,
                    keeps_empty=self.input_format.keeps_empty,
                )
                columns.append(cells)
                faults |= more_faults
                if first_row is not None:
                    first_rows[name] = first_row
        has_good_rows = len(columns[0] if columns else objects) > len(faults)
        names = self._names(lines) if len(first_rows) < len(wanted) else []
        seen = ColumnsSeen(first_rows, names) if wanted and has_good_rows else None
        return Parsed(columns, objects, positions, faults, seen)

    def _names(self, lines: Data) -> list[str]:
        """List the columns of the first rows, with those that are nested one level down."""
        end = SAMPLE_BYTES + (LINE_CUTS.first(lines[SAMPLE_BYTES:], 0) or len(lines))
        rows = [row for row in self.kernel.rows(lines[:end])[0] if isinstance(row, dict)]
        names: dict[str, None] = {}
        for name, value in (member for row in rows for member in row.items()):
            inner = [f"{name}.{key}" for key in value] if isinstance(value, dict) else []
            names |= dict.fromkeys(inner or [name])
        return list(names)
