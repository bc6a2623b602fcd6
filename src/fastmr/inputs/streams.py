"""Sources that only the caller can read: its open files, and its strings."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any

from .. import extras
from ..errors import InputError, brief
from ..storage.local import widen_pipe
from .blocks import Text
from .reader import Reader, Split
from .splits import to_text, unpacked

if TYPE_CHECKING:
    from .._kernels.core.memory import Data


class OpenFile(Split):
    def __init__(self, file: IO[Any], name: str, source_index: int) -> None:
        self.file, self.name, self.source_index, self.size = file, name, source_index, -1

    def text(self, reader: Reader) -> Text:
        input_format = reader.input_format
        if isinstance(self.file.read(0), str):  # it has done its own decoding
            input_format = input_format._replace(
                decoding=type(input_format.decoding)("utf-8", input_format.decoding.errors)
            )
        chunks = unpacked(self._chunks(reader), input_format.decoding)
        return to_text(Text(chunks, starts_file=True), self.name, input_format)

    def _chunks(self, reader: Reader) -> Iterator[bytes]:
        widen_pipe(self.file)
        try:
            yield from reader.streamed(self.file)
        except (UnicodeError, EOFError) as error:
            raise InputError(f"{self.name}: {error}") from error


class Texts:
    """What `texts` returns."""

    def __init__(self, strings: Iterable[str | None]) -> None:
        self.strings = strings


def texts(strings: Iterable[str | None]) -> Texts:
    """A source made of strings: any iterable of them, or a pandas, Polars or Arrow column.

    Each is split into lines. Missing values are skipped.

    >>> dict(fastmr.word_count(fastmr.texts(["to be", "or not\\nto be"])))
    {'be': 2, 'not': 1, 'or': 1, 'to': 2}
    """
    if isinstance(strings, (str, bytes)):
        raise TypeError(f"texts takes an iterable of str; for one, write [{brief(strings, 30)}]")
    if hasattr(strings, "columns"):
        raise TypeError("texts takes one column, not a whole table")
    iter(strings)
    return Texts(strings)


class Strings(Split):
    def __init__(self, source: Texts, source_index: int) -> None:
        self.strings, self.source_index = source.strings, source_index
        self.name, self.size = "<texts>", -1

    def text(self, reader: Reader) -> Text:
        return Text(self._chunks(reader))

    def _chunks(self, reader: Reader) -> Iterator[Data]:
        from .._kernels.formats.cells import from_strings
        from .tables.columns import arrow_lines

        strings: Any = self.strings
        chunks: Iterable[Data]
        if (column := _as_arrow(strings)) is not None:
            chunks = (lines for array in column.chunks for lines in arrow_lines(array))
        else:
            rest = iter(strings.dropna() if hasattr(strings, "dropna") else strings)
            chunks = iter(lambda: from_strings(rest, reader.step) or None, None)
        for chunk in chunks:
            yield chunk
            reader.advance(len(chunk))


def _as_arrow(column: Any) -> Any:
    """Return the column as a chunked array, or None unless it has Arrow's layout already."""
    library = type(column).__module__.partition(".")[0]
    if library == "pandas" and hasattr(array := getattr(column, "array", None), "__arrow_array__"):
        if "pyarrow" not in sys.modules:
            return None
        column = array.__arrow_array__()  # type: ignore[union-attr]
    elif library == "polars":
        extras.need("pyarrow")
        column = column.to_arrow(compat_level=sys.modules["polars"].CompatLevel.newest())  # no copy
    elif library != "pyarrow":
        return None
    return column if hasattr(column, "chunks") else extras.need("pyarrow").chunked_array([column])
