"""Reads a result's records, counts or pairs, as Python objects and as lines of text."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._kernels.formats.render import Renderer
from ...errors import LineBreak, OutputError, brief

if TYPE_CHECKING:
    from ..._kernels.core.memory import Data
    from ..._kernels.runs.run import Run


class RecordType(NamedTuple):
    """Says what the records of a result are."""

    is_counts: bool
    classes: Any = None  # a Shipment of the user's classes, which its values may need

    @property
    def columns(self) -> list[str]:
        return ["key", "count" if self.is_counts else "value"]

    def items(self, run: Run) -> Any:
        if self.is_counts:
            from ..._kernels.runs.export import items

            return items(run)
        from ..._kernels.objects.pairs import pairs

        return pairs(run)

    def lines(self, run: Run, style: str = "tsv", n_parts: int = 1) -> list[Data]:
        """Render a run as "tsv", "csv" or "jsonl", for each of Hadoop's partitions."""
        try:
            if self.is_counts:
                return Renderer(style).lines(run, n_parts)
            from .cells import describe

            return Renderer(style).lines(run, n_parts, partial(describe, style))
        except LineBreak:
            from .cells import has_line_break

            key = next(key for key, value in self.items(run) if has_line_break(key, value))
            raise OutputError(
                f"the key {brief(key)} or its value has a line break, which TSV cannot hold; "
                f"save as .jsonl instead"
            ) from None


COUNTS = RecordType(is_counts=True)
