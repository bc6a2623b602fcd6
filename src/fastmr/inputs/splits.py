"""The splits of files: a whole one, a range of one, and a block saved from a stream."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from .._kernels.scan.cuts import Cuts, count_line_ends
from .._kernels.scan.scanners import LINE_CUTS
from ..errors import LineFault
from ..storage import LOCAL, File, store_for
from ..storage.compression import (
    HEAD_SIZE,
    compression_of,
    decompress,
    decompress_bzip2_in_threads,
    refuse_packed,
    split_suffix,
)
from ..storage.local import discard
from .blocks import MAX_RECORD, Block, Text, blocks_of, too_long
from .reader import InputFormat, Reader, Split

if TYPE_CHECKING:
    from .._kernels.core.memory import Data
    from .decoding import Decoding

EXPANSION = {"": 1, ".gz": 4, ".zst": 4, ".xz": 12, ".bz2": 24}  # by the work that they take


def format_of(name: str, input_format: InputFormat) -> str | None:
    """Return "text", the format of the column's file, or None if its suffix does not say."""
    if input_format.column is None:
        return "text"
    from .tables.columns import FORMATS

    return FORMATS.get(split_suffix(name)[0])


def to_text(stored: Text, name: str, input_format: InputFormat) -> Text:
    """Decode the bytes of a file, and take the column from them."""
    text = stored
    if not input_format.decoding.is_utf8:
        encoding = input_format.decoding.encoding if input_format.needs_offsets else None
        text = stored._replace(
            chunks=input_format.decoding.to_utf8(stored.chunks), encoding=encoding
        )
    if input_format.column is None:
        return text
    from .tables.columns import json_column
    from .tables.delimited import delimited_column

    file_format = format_of(name, input_format)
    if file_format == "json":
        return Text(json_column(text, input_format.decoding, input_format.column))
    return Text(
        delimited_column(text, input_format.decoding, input_format.column, file_format == "csv")
    )


def unpacked(chunks: Iterable[Data], decoding: Decoding) -> Iterator[Data]:
    """Return the same bytes, once their start has shown no archive and no other encoding."""
    rest = iter(chunks)
    head = next(rest, b"")
    while len(head) < HEAD_SIZE and (more := next(rest, None)) is not None:
        head = bytes(head) + bytes(more)
    refuse_packed(head)
    decoding.refuse_wide_bom(head)
    return chain((head,), rest)


def parquet_text(file: File, reader: Reader, start: int, end: int) -> Iterator[Data]:
    from .tables.columns import parquet_column

    assert reader.input_format.column is not None
    size, n_unreported = max(file.size, 1), end - start
    with store_for(file.path).open(file) as stream:
        for lines in parquet_column(stream, reader.input_format.column, start / size, end / size):
            yield lines
            reader.advance(n_read := min(n_unreported, len(lines) // 3))
            n_unreported -= n_read
    reader.advance(n_unreported)


class WholeFile(Split):
    """A file that is small, or that can only be read from its start."""

    __slots__ = ("compression", "file")

    def __init__(self, file: File, source_index: int) -> None:
        self.file, self.name, self.source_index = file, file.name, source_index
        self.compression = compression_of(file.name)
        self.size = file.size * EXPANSION[self.compression]

    def __reduce__(self) -> tuple[object, ...]:
        return _whole, (*self.file, self.source_index)  # quick, since there may be very many

    def __str__(self) -> str:
        return self.name

    def text(self, reader: Reader) -> Text:
        if format_of(self.name, reader.input_format) == "parquet":
            return Text(parquet_text(self.file, reader, 0, self.file.size))
        chunks = unpacked(self.contents(reader), reader.input_format.decoding)
        return to_text(Text(chunks, starts_file=True), self.name, reader.input_format)

    def contents(self, reader: Reader) -> Iterator[Data]:
        if self.compression == ".bz2" and reader.n_threads > 1 and self._is_local_file():
            return self._bzip2_contents(reader)
        chunks = (
            reader.stored(self.file, 0, self.file.size) if self.size >= 0 else self._drain(reader)
        )
        return decompress(chunks, self.compression) if self.compression else chunks

    def rows(self, reader: Reader) -> Text:
        """Return all of its text, with no column taken from it."""
        decoding = reader.input_format.decoding
        return Text(decoding.to_utf8(unpacked(self.contents(reader), decoding)), starts_file=True)

    def _is_local_file(self) -> bool:
        return self.size > 0 and store_for(self.file.path) is LOCAL

    def _drain(self, reader: Reader) -> Iterator[bytes]:
        with store_for(self.file.path).open(self.file) as stream:
            yield from reader.streamed(stream)

    def _bzip2_contents(self, reader: Reader) -> Iterator[bytes]:
        done = 0
        with store_for(self.file.path).open(self.file) as stream:
            for text, position in decompress_bzip2_in_threads(
                stream, self.file.size, reader.n_threads
            ):
                yield text
                reader.advance(position - done)
                done = position


def _whole(name: str, path: str, size: int, stamp: tuple[int | str, ...], index: int) -> WholeFile:
    return WholeFile(File(name, path, size, stamp), index)


class FileRange(Split):
    """The records of a plain file from the first cut at or after `start` to that at `end`."""

    __slots__ = ("end", "file", "start")

    def __init__(self, file: File, source_index: int, start: int, end: int) -> None:
        self.file, self.name, self.source_index = file, file.name, source_index
        self.start, self.end, self.size = start, end, end - start

    def __str__(self) -> str:
        return f"bytes {self.start:,} to {self.end:,} of {self.name}"

    def text(self, reader: Reader) -> Text:
        file, input_format = self.file, reader.input_format
        if format_of(self.name, input_format) == "parquet":
            return Text(parquet_text(file, reader, self.start, self.end))
        start = self._first_cut(reader, self.start, self.end)
        if start >= self.end:
            return Text(())
        end = self._first_cut(reader, self.end, file.size)
        chunks = reader.stored(file, start, end)
        stored = Text(chunks, start, starts_file=start == 0, ends_file=end == file.size)
        return to_text(stored, self.name, input_format)

    def lines_before(self, reader: Reader) -> int:
        """Count the lines before this range, for an error's message.

        A BOM of another encoding is reported instead, whichever range is the first to fail.
        """
        store = store_for(self.file.path)
        head = store.read(self.file, 0, min(self.file.size, HEAD_SIZE), HEAD_SIZE, mapped=False)
        try:
            reader.input_format.decoding.refuse_wide_bom(b"".join(head))
        except LineFault as fault:
            raise fault.placed(self.name) from None
        end = self._first_cut(reader, self.start, self.end)
        chunks = store.read(self.file, 0, end, reader.step, mapped=False)
        blocks = blocks_of(Text(chunks, ends_file=False), Cuts(bytes(range(256))))
        return sum(count_line_ends(block.data) for block in blocks)

    def _first_cut(self, reader: Reader, position: int, limit: int) -> int:
        """Return the first cut from `position` on, or `limit` if there is none before it."""
        if position in (0, limit):
            return position
        cuts = reader.cuts
        if reader.input_format.column is not None:
            cuts = LINE_CUTS
        elif not reader.input_format.decoding.is_utf8:
            cuts = Cuts(bytes(byte for byte in cuts.after if byte < ord("0")))
        store, start, size = store_for(self.file.path), position, 1 << 12
        while position < limit:
            end = min(position + size, limit)
            data = b"".join(store.read(self.file, position - 1, end, size + 1, False))
            if (cut := cuts.first(data[1:], data[0])) is not None:
                return position + cut
            if end - start > MAX_RECORD:
                raise too_long()
            position, size = end, min(4 * size, 1 << 20)
        return limit


class SpooledBlock(Split):
    """Whole records of a stream, as UTF-8 in memory or in a temporary file."""

    __slots__ = ("encoding", "first_line", "held", "offset", "starts_file")

    def __init__(self, origin: Split, held: bytes | File, first: Block, first_line: int) -> None:
        self.name, self.source_index = origin.name, origin.source_index
        self.held, self.size = held, held.size if isinstance(held, File) else len(held)
        self.offset, self.starts_file = 0 if first.follows_bom else first.offset, first.follows_bom
        self.encoding, self.first_line = first.encoding, first_line

    def __str__(self) -> str:
        return f"bytes {self.offset:,} to {self.offset + self.size:,} of {self.name}"

    def text(self, reader: Reader) -> Text:
        held, step = self.held, reader.step
        if isinstance(held, File):
            chunks = store_for(held.path).read(held, 0, held.size, step, reader.may_map)
        else:
            chunks = (memoryview(held)[at : at + step] for at in range(0, len(held), step))
        return Text(chunks, self.offset, self.starts_file, ends_file=False, encoding=self.encoding)

    def lines_before(self, reader: Reader) -> int:
        return self.first_line

    def release(self) -> None:
        if isinstance(self.held, File):
            discard(self.held.path)
