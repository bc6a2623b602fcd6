"""The one way in which every job reads its splits."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from ..errors import Error, LineFault
from ..storage import File, store_for
from .blocks import Block, Text, blocks_of

if TYPE_CHECKING:
    from .._kernels.core.memory import Data
    from .._kernels.scan.cuts import Cuts
    from .decoding import Decoding


class InputFormat(NamedTuple):
    """How files become text."""

    decoding: Decoding
    column: str | None = None
    needs_offsets: bool = False


class Split(ABC):
    """A part of the input that one task can read, any number of times."""

    __slots__ = ("name", "size", "source_index")
    name: str
    size: int  # about how many bytes of text it has
    source_index: int

    @abstractmethod
    def text(self, reader: Reader) -> Text: ...

    def lines_before(self, reader: Reader) -> int:
        """Return the number of lines above it in its file. Only errors ask, so it may be slow."""
        return 0

    def release(self) -> None:  # noqa: B027
        """Give up what was kept in case its task had to run again."""


class Reader(NamedTuple):
    """Reads splits as blocks that end at `cuts`."""

    input_format: InputFormat
    cuts: Cuts
    advance: Callable[[int], None]  # is told of the bytes of files as they are read
    step: int  # the bytes to read at a time, where a file is not mapped
    may_map: bool = False
    n_threads: int = 1  # for decompressing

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

    def blocks(self, split: Split) -> Iterator[Block]:
        try:
            yield from blocks_of(split.text(self), self.cuts)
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
                    error = self.placed(fault, split, n_lines, self.input_format.column)
                    raise error from error.__cause__

    def placed(
        self, fault: LineFault, split: Split, n_lines: int = 0, column: str | None = None
    ) -> Error:
        if fault.line is None:
            return fault.placed(split.name)
        line = split.lines_before(self) + n_lines + fault.line + 1
        return fault.placed(f"{split.name}, line {line}" + (f" of {column!r}" if column else ""))
