"""Keys and values as lines of text."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from .._kernels.render import Renderer
from ..errors import LineBreak, OutputError, brief

if TYPE_CHECKING:
    from .._kernels.memory import Data
    from .._kernels.run import Run

Cell = tuple[str, bool]  # text, and whether it is plain text rather than a number or JSON


class Kind(NamedTuple):
    """What the records of a result are."""

    is_counts: bool
    classes: Any = None  # a Shipment of the user's classes, which its values may need

    @property
    def columns(self) -> list[str]:
        return ["key", "count" if self.is_counts else "value"]

    def items(self, run: Run) -> Any:
        if self.is_counts:
            from .._kernels.lookup import items

            return items(run)
        from .._kernels.pairs import pairs

        return pairs(run)

    def lines(self, run: Run, style: str = "tsv", n_parts: int = 1) -> list[Data]:
        """In the style "tsv", "csv" or "jsonl", for each of Hadoop's partitions."""
        describe = None if self.is_counts else partial(_describe, style)
        try:
            return list(Renderer(style).lines(run, n_parts, describe))
        except LineBreak:
            pairs = self.items(run)
            key = next(key for key, value in pairs if _has_line_break(key, value))
            raise OutputError(
                f"the key {brief(key)} or its value has a line break, which TSV cannot hold; "
                f"save as .jsonl instead"
            ) from None


COUNTS = Kind(is_counts=True)


def _has_line_break(key: Any, value: Any) -> bool:
    text = _key_cell(key, "tsv")[0] + _cell(value, "tsv")[0]
    return "\n" in text or "\r" in text


def _describe(style: str, encoded_key: bytes, encoded_value: bytes) -> tuple[Cell, Cell]:
    from .._kernels.values import decode

    key = decode(encoded_key)
    try:
        cells = _key_cell(key, style), _cell(decode(encoded_value), style)
        (cells[0][0] + cells[1][0]).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise OutputError(f"the key {brief(key)} cannot be written as {style}: {error}") from None
    return cells


def _key_cell(key: Any, style: str) -> Cell:
    if style == "tsv" and isinstance(key, tuple):
        return "\t".join(_cell(field, style)[0] for field in key), True
    return _cell(key, style)


def _cell(thing: Any, style: str) -> Cell:
    import json
    from math import isfinite

    if isinstance(thing, str):
        return thing, True
    if isinstance(thing, float) and style != "jsonl" and not isfinite(thing):
        return json.dumps(thing), True
    if thing is None or isinstance(thing, (int, float, list, tuple, dict)):
        return json.dumps(
            thing, ensure_ascii=False, allow_nan=style != "jsonl", default=_simpler
        ), False
    return _cell(_simpler(thing), style)


def _simpler(thing: Any) -> Any:
    """What stands for a thing that JSON lacks."""
    from datetime import date, time, timedelta

    if isinstance(thing, (date, time)):
        return thing.isoformat()
    if isinstance(thing, timedelta):
        import msgspec

        return msgspec.to_builtins(timedelta(thing.days, thing.seconds, thing.microseconds))
    if isinstance(thing, bytes):
        return thing.decode()
    if type(thing).__module__ == "numpy" and type(simpler := thing.tolist()) is not type(thing):
        return simpler
    raise TypeError(f"there is no form for a {type(thing).__name__}")
