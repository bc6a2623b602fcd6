"""Saves a stream in parts, so that all workers can share it and a task can run again."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import BinaryIO, NamedTuple

from .._kernels.scan.cuts import count_line_ends
from ..storage import LOCAL, File
from ..storage.local import naming_folder
from .blocks import BOM, Block
from .reader import Reader, Split
from .splits import SpooledBlock

GROWTH = 16  # a part may be this fraction of all that came before it


class Spool(NamedTuple):
    """How the caller reads a stream, and where it puts the text for the workers."""

    reader: Reader
    new_path: Callable[[], str] | None  # None if the workers cannot see the caller's files
    max_inline_bytes: int  # the start of a stream stays in memory

    def splits(self, origin: Split, *, min_bytes: int, max_bytes: int) -> Iterator[SpooledBlock]:
        """Read a stream only as fast as its parts are taken. They start small, and grow."""
        blocks = self.reader.blocks(origin)
        n_bytes = n_lines = 0
        for first in blocks:
            wanted = min(max(min_bytes, n_bytes // GROWTH), max_bytes)
            held, n_more = self._save(first, blocks, wanted, self.max_inline_bytes - n_bytes)
            yield (split := SpooledBlock(origin, held, first, n_lines))
            n_bytes, n_lines = n_bytes + split.size, n_lines + n_more

    def _save(
        self, first: Block, rest: Iterator[Block], size: int, max_inline_bytes: int
    ) -> tuple[bytes | File, int]:
        """Save blocks until they come to `size`. Return them, and the number of their lines."""
        held = bytearray(BOM if first.follows_bom else b"")
        file: BinaryIO | None = None
        n_lines = 0
        with ExitStack() as stack:
            for block in chain([first], rest):
                n_lines += count_line_ends(block.data)
                if not file and self.new_path and len(held) + len(block.data) > max_inline_bytes:
                    folder = os.path.dirname(path := self.new_path())
                    with naming_folder(folder):
                        file = stack.enter_context(open(path, "xb"))
                        file.write(held)
                if file:
                    with naming_folder(folder):
                        file.write(block.data)
                        file.flush()
                else:
                    held += block.data
                if (size := size - len(block.data)) <= 0:
                    break
        return next(LOCAL.files_at(file.name, [])) if file else bytes(held), n_lines
