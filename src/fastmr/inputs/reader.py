"""The one way in which every job reads its splits."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple

from .._kernels.scan.scanners import LINE_CUTS
from ..errors import Error, LineFault
from ..storage import File, store_for
from .blocks import Block, Place, Text, blocks_of
lazy from .._kernels.aliases import Data
lazy from .._kernels.scan.cuts import Cuts
lazy from .layouts import Layout, Plain
lazy from .options import InputFormat
lazy from .records import Records
lazy from .tables.delimited import Delimited
lazy from .tables.jsonl import JsonLines

PAIRS = "pair"  # the unit of a place in an earlier result


class Split(ABC):
    """A part of the input that one task can read, any number of times."""

    __slots__ = ("name", "size", "source_index")
    name: str
    size: int  # about how many bytes of text it has
    source_index: int

    @abstractmethod
    def text(self, reader: Reader) -> Text: ...

    def has_text(self, input_format: InputFormat) -> bool:
        """Say whether its records are found in its `text`."""
        return input_format.format_of(self.name) != "parquet"

    def is_lines(self, input_format: InputFormat) -> bool:
        """Say whether its records are just the lines of its text, which need no spans."""
        return input_format.reads_lines and self.has_text(input_format)

    def layout(self, reader: Reader) -> Layout:
        input_format = reader.input_format
        file_format = input_format.format_of(self.name)
        if file_format == "jsonl":
            return JsonLines(input_format)
        if file_format in ("csv", "tsv"):
            return Delimited(input_format, file_format)
        return Plain(input_format)

    def records(self, reader: Reader) -> Iterator[Records]:
        try:
            blocks = blocks_of(self.text(reader), LINE_CUTS)
            yield from self.layout(reader).records(
                blocks, self.place(), self.source_index, reader.step
            )
        except LineFault as fault:
            raise reader.placed(fault, self) from None

    def place(self) -> Place:
        """Return where its first line is."""
        return Place(self.name)

    def release(self) -> None:  # noqa: B027
        """Give up what was kept in case its task had to run again."""


class RecordSplit(Split):
    """A split that has records, but no text to find them in."""

    def text(self, reader: Reader) -> Text:
        raise NotImplementedError

    def has_text(self, input_format: InputFormat) -> bool:
        return False

    @abstractmethod
    def records(self, reader: Reader) -> Iterator[Records]: ...


class Reader(NamedTuple):
    """Reads the bytes of splits, and their text as blocks that end at `cuts`."""

    input_format: InputFormat
    cuts: Cuts
    advance: Callable[[int], None]  # is told of the bytes of files as they are read
    step: int  # the bytes to read at a time, where a file is not mapped
    may_map: bool = False
    n_threads: int = 1  # for decompressing
    folder: Callable[[], str] | None = None  # for temporary files

    def silent(self) -> Reader:
        """Return a reader for what is read twice, which must not count as progress."""
        return self._replace(advance=lambda _: self.advance(0))

    def stored(self, file: File, start: int, end: int) -> Iterator[Data]:
        for chunk in store_for(file.path).read(file, start, end, self.step, self.may_map):
            yield chunk
            self.advance(len(chunk))

    def streamed(self, file: IO[Any]) -> Iterator[bytes]:
        while (chunk := file.read(self.step)) or chunk is None:
            if chunk is None:  # it does not block, and has nothing yet
                time.sleep(0.001)
                continue
            yield chunk.encode("utf-8", "surrogatepass") if isinstance(chunk, str) else chunk
            self.advance(len(chunk))

    def blocks(self, split: Split, layout: Layout | None = None) -> Iterator[Block]:
        """Yield blocks that end at `cuts`, or else those of a layout's whole records."""
        try:
            blocks = blocks_of(split.text(self), LINE_CUTS if layout else self.cuts)
            yield from layout.whole_blocks(blocks) if layout else blocks
        except LineFault as fault:
            raise self.placed(fault, split) from None

    def read(self, splits: Iterable[Split], consume: Callable[[Split, Block], int]) -> None:
        """Give each block to `consume`, which returns how many lines it had or raises a fault."""
        for split in splits:
            n_lines = 0
            for block in self.blocks(split):
                try:
                    n_lines += consume(split, block)
                except LineFault as fault:
                    error = self.placed(fault, split, n_lines)
                    raise error from error.__cause__

    def placed(self, fault: LineFault, split: Split, n_lines: int = 0) -> Error:
        if fault.line is None:
            return fault.placed(split.name)
        return fault.placed(self.describe(split.place().moved(n_lines + fault.line)))

    def describe(self, place: Place) -> str:
        """Put a place into words. This may have to read all of a file above it."""
        if place.unit == PAIRS:
            return "a pair of an earlier result"
        n_above = place.range.lines_before(self.silent()) if place.range else 0
        return f"{place.name}, {place.unit} {n_above + place.number + 1}"
