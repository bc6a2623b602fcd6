"""Saves a stream in parts, so that all workers can share it and a task can run again."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import BinaryIO, NamedTuple
lazy import io
lazy import pickle
lazy from copy import copy

from .._kernels.scan.cuts import count_line_ends
from ..storage import LOCAL, File, store_for
from ..storage.writing import discard, naming_folder
from .blocks import BOM, Block, Place, Text
from .reader import Reader, RecordSplit, Split
lazy from .._kernels.aliases import Data
lazy from .layouts import Layout
lazy from .records import Records

GROWTH = 16  # a part may be this fraction of all that came before it
BYTES_PER_RECORD = 8  # the least that one counts for, however small its pickle


class Piece(NamedTuple):
    """Bytes to be saved, and what they count for in the size of their part."""

    data: Data
    size: int
    block: Block | None = None  # that they are, unless they are a pickle


class Saved(NamedTuple):
    """A part of a stream, in memory or in a temporary file."""

    held: bytes | File
    size: int
    n_lines: int

    def chunks(self, reader: Reader) -> Iterator[Data]:
        held, step = self.held, reader.step
        if isinstance(held, File):
            return store_for(held.path).read(held, 0, held.size, step, reader.may_map)
        return (memoryview(held)[at : at + step] for at in range(0, len(held), step))

    def release(self) -> None:
        if isinstance(self.held, File):
            discard(self.held.path)


class SpooledText(Split):
    """Whole records of a stream, as UTF-8."""

    def __init__(
        self, origin: Split, saved: Saved, first: Block, first_line: int, layout: Layout | None
    ) -> None:
        self.name, self.source_index, self.size = origin.name, origin.source_index, saved.size
        self.offset, self.starts_file = 0 if first.follows_bom else first.offset, first.follows_bom
        self.saved, self.encoding, self.first_line = saved, first.encoding, first_line
        self._layout = layout

    def __str__(self) -> str:
        return f"bytes {self.offset:,} to {self.offset + self.size:,} of {self.name}"

    def text(self, reader: Reader) -> Text:
        chunks = self.saved.chunks(reader)
        return Text(chunks, self.offset, self.starts_file, ends_file=False, encoding=self.encoding)

    def layout(self, reader: Reader) -> Layout:
        # A copy has its own parser, and tasks in threads must not share one.
        return copy(self._layout) if self._layout else super().layout(reader)

    def place(self) -> Place:
        return Place(self.name, self.first_line)

    def release(self) -> None:
        self.saved.release()


class SpooledRecords(RecordSplit):
    """Pickled batches of records, for a stream that has no text."""

    def __init__(self, origin: Split, saved: Saved) -> None:
        self.name, self.source_index, self.size = origin.name, origin.source_index, saved.size
        self.saved = saved

    def __str__(self) -> str:
        return f"a part of {self.name}"

    def records(self, reader: Reader) -> Iterator[Records]:
        held = self.saved.held
        with (
            store_for(held.path).open(held) if isinstance(held, File) else io.BytesIO(held) as file
        ):
            while file.read(1):
                yield pickle.load(file)

    def release(self) -> None:
        self.saved.release()


class Spool(NamedTuple):
    """How the caller reads a stream, and where it puts the parts for the workers."""

    reader: Reader
    new_path: Callable[[], str] | None  # None if the workers cannot see the caller's files
    max_inline_bytes: int  # the start of a stream stays in memory

    def splits(self, origin: Split, *, min_bytes: int, max_bytes: int) -> Iterator[Split]:
        """Read a stream only as fast as its parts are taken. They start small, and grow."""
        reader, layout = self.reader, None
        if not origin.has_text(reader.input_format):
            pieces = map(_pickled, origin.records(reader))
        else:
            layout = None if reader.input_format.reads_lines else origin.layout(reader)
            pieces = map(_plain, reader.blocks(origin, layout))
        n_bytes = n_lines = 0
        for first in pieces:
            wanted = min(max(min_bytes, n_bytes // GROWTH), max_bytes)
            saved = self._save(chain([first], pieces), wanted, self.max_inline_bytes - n_bytes)
            if first.block:
                yield SpooledText(origin, saved, first.block, n_lines, layout)
            else:
                yield SpooledRecords(origin, saved)
            n_bytes, n_lines = n_bytes + saved.size, n_lines + saved.n_lines

    def _save(self, pieces: Iterator[Piece], wanted: int, max_inline_bytes: int) -> Saved:
        """Save pieces until they come to the size that is wanted."""
        held = bytearray()
        file: BinaryIO | None = None
        size = n_lines = 0
        with ExitStack() as stack:
            for piece in pieces:
                n_lines += count_line_ends(piece.data) if piece.block else 0
                if not file and self.new_path and len(held) + len(piece.data) > max_inline_bytes:
                    folder = os.path.dirname(path := self.new_path())
                    with naming_folder(folder):
                        file = stack.enter_context(open(path, "xb"))
                        file.write(held)
                if file:
                    with naming_folder(folder):
                        file.write(piece.data)
                        file.flush()
                else:
                    held += piece.data
                if (size := size + piece.size) >= wanted:
                    break
        return Saved(next(LOCAL.files_at(file.name, [])) if file else bytes(held), size, n_lines)


def _plain(block: Block) -> Piece:
    data = BOM + block.data if block.follows_bom else block.data
    return Piece(data, len(data), block)


def _pickled(records: Records) -> Piece:
    data = b"+" + records.pickled()  # a mark that another batch follows
    return Piece(data, max(len(data), BYTES_PER_RECORD * len(records.rows)))
