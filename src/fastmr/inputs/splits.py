"""The splits of files: a whole one, and a range of one."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain
lazy from tempfile import TemporaryFile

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
)
from .blocks import MAX_RECORD, Place, Text, blocks_of, too_long
from .reader import Reader, Split
lazy from .._kernels.aliases import Data
lazy from .decoding import Decoding
lazy from .options import InputFormat
lazy from .records import Records
lazy from .tables.parquet import parquet_records

EXPANSION = {"": 1, ".gz": 4, ".zst": 4, ".xz": 12, ".bz2": 24}  # by the work that they take


def decoded(stored: Text, input_format: InputFormat) -> Text:
    """Turn the bytes of a file into UTF-8. Only a mapper can ask for offsets in the former."""
    decoding = input_format.decoding
    if decoding.is_utf8:
        return stored
    encoding = decoding.encoding if input_format.consumer == "mapper" else None
    return stored._replace(chunks=decoding.to_utf8(stored.chunks), encoding=encoding)


def unpacked(name: str, chunks: Iterable[Data], decoding: Decoding) -> Iterator[Data]:
    """Return the same bytes, once their start has shown no archive and no other encoding."""
    rest = iter(chunks)
    head = next(rest, b"")
    while len(head) < HEAD_SIZE and (more := next(rest, None)) is not None:
        head = bytes(head) + bytes(more)
    refuse_packed(name, head)
    decoding.refuse_wide_bom(head)
    return chain((head,), rest)


class Sequential(Split):
    """Bytes that are read from their start."""

    __slots__ = ()

    @abstractmethod
    def contents(self, reader: Reader) -> Iterator[Data]: ...

    def records(self, reader: Reader) -> Iterator[Records]:
        return super().records(reader) if self.has_text(reader.input_format) else self._rows(reader)

    def _rows(self, reader: Reader) -> Iterator[Records]:
        """Read Parquet from a copy, since that has to begin at the end."""
        with TemporaryFile(dir=reader.folder() if reader.folder else None) as copy:
            try:
                copy.writelines(self.contents(reader))
            except LineFault as fault:
                raise fault.placed(self.name) from None
            yield from parquet_records(copy, self, reader.input_format, 0, 1)


class WholeFile(Sequential):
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
        chunks = unpacked(self.name, self.contents(reader), reader.input_format.decoding)
        return decoded(Text(chunks, starts_file=True), reader.input_format)

    def _rows(self, reader: Reader) -> Iterator[Records]:
        if self.compression or self.size < 0:
            return super()._rows(reader)
        return FileRange(self.file, self.source_index, 0, self.size).records(reader)

    def contents(self, reader: Reader) -> Iterator[Data]:
        if self.compression == ".bz2" and reader.n_threads > 1 and self._is_local_file():
            return self._bzip2_contents(reader)
        chunks = (
            reader.stored(self.file, 0, self.file.size) if self.size >= 0 else self._drain(reader)
        )
        return decompress(chunks, self.compression) if self.compression else chunks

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
        start = self._first_cut(reader, self.start, self.end)
        if start >= self.end:
            return Text(())
        end = self._first_cut(reader, self.end, file.size)
        chunks = reader.stored(file, start, end)
        stored = Text(chunks, start, starts_file=start == 0, ends_file=end == file.size)
        return decoded(stored, input_format)

    def records(self, reader: Reader) -> Iterator[Records]:
        return super().records(reader) if self.has_text(reader.input_format) else self._rows(reader)

    def _rows(self, reader: Reader) -> Iterator[Records]:
        """Read the rows of a Parquet file that lie as far through it as this range does."""
        size, n_unreported = max(self.file.size, 1), self.size
        with store_for(self.file.path).open(self.file) as file:
            fractions = self.start / size, self.end / size
            for records in parquet_records(file, self, reader.input_format, *fractions):
                yield records
                reader.advance(n_read := min(n_unreported, reader.step))
                n_unreported -= n_read
        reader.advance(n_unreported)

    def place(self) -> Place:
        return Place(self.name, range=self)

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
        if reader.input_format.reads_lines:
            return self._first_of(reader.cuts, reader, position, limit)
        position = self._first_of(LINE_CUTS, reader, position, limit)
        layout, store = self.layout(reader), store_for(self.file.path)
        start, size = position, 1 << 12
        while position < limit:
            end = self._first_of(LINE_CUTS, reader, min(position + size, limit), self.file.size)
            lines = b"".join(store.read(self.file, position, end, end - position, mapped=False))
            cut = layout.first_cut(lines + b"\n" * (lines[-1] not in b"\r\n"))
            if cut is not None:
                return min(position + cut, limit)
            if end - start > MAX_RECORD:
                raise LineFault(layout.too_long)
            position, size = end, min(4 * size, 1 << 20)
        return limit

    def _first_of(self, cuts: Cuts, reader: Reader, position: int, limit: int) -> int:
        """Do as `_first_cut` does, for cuts that lie between two bytes."""
        if not reader.input_format.decoding.is_utf8:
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
