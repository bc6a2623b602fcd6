"""Finds columns in rows that are dicts."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..._kernels.records.cells import NoRecord


def first_step(path: str, names: Iterable[str]) -> tuple[str, str | None] | None:
    """Return the longest name that begins a dotted path, and the rest of the path if it has any."""
    starts = [name for name in names if f"{path}.".startswith(f"{name}.")]
    if not starts:
        return None
    name = max(starts, key=len)
    return name, None if name == path else path[len(name) + 1 :]


def limit_to(columns: Sequence[str], rows: list[Any]) -> dict[str, int]:
    """Leave each row with only these columns. Return the first row that has each."""
    first_rows: dict[str, int] = {}
    for number, row in enumerate(rows):
        if row is not NoRecord:
            rows[number] = limited = {}
            for column in columns:
                value = row[column] if column in row else _value_at(column, row)
                if value is not NoRecord:
                    limited[column] = value
                    first_rows.setdefault(column, number)
    return first_rows


def _value_at(path: str, value: Any) -> Any:
    """Return what lies at the end of a path, or NoRecord. A list gives a list."""
    if isinstance(value, list):
        found = [_value_at(path, item) for item in value]
        return [item for item in found if item is not NoRecord] or NoRecord
    if not isinstance(value, dict) or not (step := first_step(path, value)):
        return NoRecord
    name, rest = step
    return value[name] if rest is None else _value_at(rest, value[name])
