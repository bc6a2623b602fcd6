"""The text of the keys and values that the renderer cannot write by itself."""

from datetime import date, time, timedelta
from json import JSONEncoder
from math import isfinite
from typing import Any

lazy import msgspec

from ..._kernels.objects.keys import plain
from ..._kernels.objects.values import decode
from ...errors import OutputError, brief

type Cell = tuple[str, bool]  # text, and whether it is plain text rather than a number or JSON


def describe(style: str, encoded_key: bytes, encoded_value: bytes | None) -> Cell:
    """Return the cell of a pair's value or, if none is given, of its key."""
    try:
        if encoded_value is None:
            cell = _key_cell(decode(encoded_key), style)
        else:
            cell = _cell(decode(encoded_value), style)
        cell[0].encode()
    except (TypeError, ValueError, RecursionError) as error:
        key = brief(decode(encoded_key))
        raise OutputError(f"the key {key} cannot be written as {style}: {error}") from None
    return cell


def has_line_break(key: Any, value: Any) -> bool:
    text = _key_cell(key, "tsv")[0] + _cell(value, "tsv")[0]
    return "\n" in text or "\r" in text


def _key_cell(key: Any, style: str) -> Cell:
    if style == "tsv" and isinstance(key, tuple):
        return "\t".join([_cell(field, style)[0] for field in key]), True
    return _cell(key, style)


def _cell(thing: Any, style: str) -> Cell:
    if isinstance(thing, str):
        return thing, True
    if type(thing) is int or (type(thing) is float and isfinite(thing)):
        return repr(thing), False
    if isinstance(thing, float) and style != "jsonl" and not isfinite(thing):
        return _TO_JSON[style](thing), True
    if thing is None or isinstance(thing, (int, float, list, tuple, dict)):
        return _TO_JSON[style](thing), False
    return _cell(_simpler(thing), style)


def _simpler(thing: Any) -> Any:
    """Return what stands for a thing whose type JSON lacks."""
    if isinstance(thing, (date, time)):
        return thing.isoformat()
    if isinstance(thing, timedelta):
        return msgspec.to_builtins(timedelta(thing.days, thing.seconds, thing.microseconds))
    if isinstance(thing, frozendict):
        return dict(thing)
    if isinstance(thing, bytes):
        return thing.decode()
    if type(thing).__module__ == "numpy" and type(simpler := _from_numpy(thing)) is not type(thing):
        return simpler
    raise TypeError(f"there is no form for a {type(thing).__name__}")


def _from_numpy(thing: Any) -> Any:
    """Return a Python value, or the text of a time that is too fine or too far off for one."""
    if thing.ndim:
        return list(thing) if thing.dtype.kind in "mM" else thing.tolist()
    value = plain(thing[()])
    return str(value) if thing.dtype.kind in "mM" and type(value) is thing.dtype.type else value


_TO_JSON = {
    style: JSONEncoder(ensure_ascii=False, allow_nan=style != "jsonl", default=_simpler).encode
    for style in ("tsv", "csv", "jsonl")
}
