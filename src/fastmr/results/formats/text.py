"""Reads a result's records, of any type, as Python objects and as lines of text."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from ..._kernels.formats.render import Renderer
from ...errors import LineBreak, OutputError, brief
lazy from ..._kernels.aliases import Data, Describe
lazy from ..._kernels.objects.pairs import pairs
lazy from ..._kernels.runs import export, grouped
lazy from ..._kernels.runs.run import Run
lazy from .cells import describe, has_line_break


class RecordType(NamedTuple):
    """Says what the records of a result are."""

    is_counts: bool
    is_grouped: bool = False  # then each key starts with its group's prefix: see runs/prefix.pxd
    classes: Any = None  # a Shipment of the user's classes, which its values may need

    @property
    def columns(self) -> list[str]:
        return ["group"] * self.is_grouped + ["key", "count" if self.is_counts else "value"]

    def items(self, run: Run) -> Iterator[tuple[Any, Any]]:
        """Yield each key with its count or value. With groups, a key is `(group, key)`."""
        if self.is_grouped:
            return grouped.items(run)
        if self.is_counts:
            return export.items(run)
        return pairs(run)

    def header(self, style: str) -> bytes:
        """Return what comes before the lines. Spreadsheets need a BOM to take CSV for UTF-8."""
        return f"\ufeff{','.join(self.columns)}\r\n".encode() if style == "csv" else b""

    def lines(self, run: Run, style: str = "tsv") -> Data:
        """Render a run as "tsv", "csv" or "jsonl"."""
        renderer = Renderer(style)
        try:
            if self.is_counts:
                return renderer.groups(run) if self.is_grouped else renderer.counts(run)
            return renderer.pairs(run, self.describer(style))
        except LineBreak:
            key = next(key for key, value in self.items(run) if has_line_break(key, value))
            raise OutputError(
                f"the key {brief(key)} or its value has a line break, which TSV cannot hold; "
                f"save as .jsonl instead"
            ) from None

    @staticmethod
    def describer(style: str) -> Describe:
        """Return what spells the keys and values that the kernels leave to Python."""
        return partial(describe, style)


COUNTS = RecordType(is_counts=True)
GROUPS = RecordType(is_counts=True, is_grouped=True)
