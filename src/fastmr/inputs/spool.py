"""Saves a stream block by block, so that all workers can share it and a task can run again."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import count
from typing import BinaryIO, NamedTuple

from .._kernels.scan.cuts import count_line_ends
from ..storage import LOCAL, File, notes
from ..storage.local import discard, naming_folder
from .blocks import BOM, Block
from .reader import MapInput, Split
from .splits import SpooledBlock

FEED_BLOCK = 4 << 20
FEED_BLOCKS = 128  # they are all kept until the task ends
SLACK = 4  # blocks that may wait for one worker before the next is called on
ATTEND_EVERY = 2 << 20


class Feed(MapInput):
    """An input whose splits arrive while its task runs, so that one table serves many blocks."""

    def __init__(self, name: str, stem: str) -> None:
        self.name, self.stem = name, stem
        self._n_taken = 0

    def __reduce__(self) -> tuple[object, ...]:
        return Feed, (self.name, self.stem)

    def __str__(self) -> str:
        return f"a share of {self.name}"

    def __iter__(self) -> Iterator[Split]:
        for number in count():
            if number == len(self):
                if (split := notes.wait_for(self._note(number))) is None:
                    return
                notes.post(self._receipt(number), None)
                self.append(split)
            yield self[number]

    @property
    def size(self) -> int:
        """The most that it can come to."""
        return FEED_BLOCKS * FEED_BLOCK

    def send(self, split: Split | None) -> None:
        """None ends it."""
        notes.post(self._note(len(self)), split)
        self.extend([split] if split else [])

    def backlog(self) -> int:
        while os.path.exists(self._receipt(self._n_taken)):
            self._n_taken += 1
        return len(self) - self._n_taken

    def release(self) -> None:
        MapInput(self[:]).release()
        for number in range(len(self) + 1):
            discard(self._note(number))
            discard(self._receipt(number))

    def _note(self, number: int) -> str:
        return f"{self.stem}-{number}"

    def _receipt(self, number: int) -> str:
        return f"{self._note(number)}-taken"


class Spool(NamedTuple):
    """Where the caller puts what it reads for the workers."""

    new_path: Callable[[], str] | None  # None if they cannot see its files
    max_inline_bytes: int
    n_threads: int
    attend: Callable[[], bool]  # see to the workers; whether they run beside the caller


class Spooler:
    def __init__(self, spool: Spool, origin: Split, blocks: Iterator[Block]) -> None:
        self.spool, self.origin, self.blocks = spool, origin, blocks
        self.next = next(blocks, None)
        self.n_lines = 0

    def take(self, size: int, max_inline_bytes: int) -> SpooledBlock:
        """The next blocks, of about this size in all."""
        spool, first, first_line = self.spool, self.next, self.n_lines
        assert first
        held = bytearray(BOM if first.follows_bom else b"")
        file: BinaryIO | None = None
        with ExitStack() as stack:
            while self.next and size > 0:
                data = self.next.data
                self.n_lines += count_line_ends(data)
                size -= len(data)
                if not file and spool.new_path and len(held) + len(data) > max_inline_bytes:
                    folder = os.path.dirname(path := spool.new_path())
                    with naming_folder(folder):
                        file = stack.enter_context(open(path, "xb"))
                        file.write(held)
                if file:
                    with naming_folder(folder):
                        file.write(data)
                        file.flush()
                else:
                    held += data
                if size % ATTEND_EVERY < len(data):  # it has just passed a multiple
                    spool.attend()
                self.next = next(self.blocks, None)
        saved: bytes | File = next(LOCAL.files_at(file.name, [])) if file else bytes(held)
        return SpooledBlock(self.origin, saved, first, first_line)

    def feeds(self, n: int) -> Iterator[MapInput]:
        """One for each worker. Each pays for a table, so blocks go to as few as can keep up."""
        assert self.spool.new_path
        feeds = [Feed(self.origin.name, self.spool.new_path()) for _ in range(n)]
        yield from feeds
        for _ in range(max(n // 2, 1) * FEED_BLOCKS):  # the next n are filled while these finish
            feed = min(feeds, key=lambda feed: feed.backlog() // SLACK)
            if not self.next or len(feed) == FEED_BLOCKS:
                break
            feed.send(self.take(FEED_BLOCK, max_inline_bytes=0))
        for feed in feeds:
            feed.send(None)
