"""Recuts text that arrives in arbitrary chunks, so that no record spans two blocks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..errors import LineFault
lazy from .._kernels.aliases import Data
lazy from .._kernels.scan.cuts import Cuts
lazy from .splits import FileRange

BOM = b"\xef\xbb\xbf"
MAX_RECORD = 256 << 20
PADDING = bytes(128)  # as much as a kernel reads past the end of a text


class Text(NamedTuple):
    """The text of a split, in chunks that should be UTF-8 but have not been checked."""

    chunks: Iterable[Data]
    offset: int = 0  # of its first byte, in its file
    starts_file: bool = False  # so a BOM is dropped
    ends_file: bool = True  # so its last line is ended
    encoding: str | None = None  # that offsets count in, if it is not UTF-8


class Block(NamedTuple):
    """Whole records of a text, and where they start in its file."""

    data: Data
    offset: int
    follows_bom: bool = False
    encoding: str | None = None

    def after(self, position: int) -> Block:
        """Return what follows a position in it."""
        if not position:
            return self
        view = memoryview(self.data)
        offset = self.offset + stored_size(view[:position], self.encoding)
        return Block(view[position:], offset, encoding=self.encoding)


class Place(NamedTuple):
    """Where a record is, for a message. Its number counts from 0."""

    name: str
    number: int = 0
    unit: str = "line"
    range: FileRange | None = None  # in which the lines count, since those above it are not known

    def moved(self, n: int) -> Place:
        return Place(self.name, self.number + n, self.unit, self.range)


def stored_size(text: Data, encoding: str | None) -> int:
    """Return the bytes that some whole characters of UTF-8 took in their file."""
    if encoding is None:
        return len(text)
    return len(str(text, "utf-8", "replace").encode(encoding, "replace")) - len("".encode(encoding))


def too_long() -> LineFault:
    return LineFault(f"a line or a word is longer than the limit of {MAX_RECORD >> 20} MiB")


def blocks_of(text: Text, cuts: Cuts) -> Iterator[Block]:
    """Yield blocks that end at cuts. Only what lies across the edge of a chunk is copied."""
    offset, at_start = text.offset, text.starts_file
    for data in _recut(text, cuts):
        follows_bom = at_start and data[:3] == BOM
        if follows_bom:
            data, offset = data[3:], offset + stored_size(BOM, text.encoding)
        at_start = False
        yield Block(data, offset, follows_bom=follows_bom, encoding=text.encoding)
        offset += stored_size(data, text.encoding)


def _recut(text: Text, cuts: Cuts) -> Iterator[memoryview]:
    unfinished = bytearray()  # what has come since the last cut
    size = 0
    for chunk in text.chunks:
        view = memoryview(chunk)
        size += len(view)
        if unfinished:
            first = cuts.first(view, unfinished[-1])
            unfinished += view[:first]
            if len(unfinished) > MAX_RECORD:
                raise too_long()
            if first is None:
                continue
            yield padded(unfinished)
            view = view[first:]
        last = cuts.last(view)
        if last:
            yield view[:last]
        unfinished = bytearray(view[last:])
    if unfinished:
        is_empty_file = text.starts_file and size == len(BOM) and unfinished == BOM
        if text.ends_file and unfinished[-1] not in b"\r\n" and not is_empty_file:
            unfinished += b"\n"
        yield padded(unfinished)


def padded(text: bytearray) -> memoryview:
    """Put padding behind the text, so that a kernel need not copy a long record."""
    text += PADDING
    return memoryview(text)[: -len(PADDING)]
