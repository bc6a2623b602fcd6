"""Passes pairs through mrjob's protocols, which decide how its keys group and sort.

A protocol writes a pair as a line of bytes. Between stages, that line is a pair of texts with a
letter for each byte: the part before its first tab, and the part after. A line of the job's output
is a key, with the value None.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

lazy from mrjob.protocol import StandardJSONProtocol

from ..._kernels.objects import json_pairs

type Pair = tuple[Any, Any]

NO_TAB = "\n"  # stands for the second part of a line that has none


class Protocols:
    """Reads one stage's input, and writes its output."""

    def __init__(
        self, read: Callable[[bytes], Pair], write: Callable[[Any, Any], bytes], *, is_last: bool
    ) -> None:
        self._read_line, self._write_line, self._is_last = read, write, is_last
        self.read_group: Callable[[str, Iterator[str]], tuple[Any, Iterator[Any]]]
        self.read_group = json_pairs.read_group if _is_json(read) else self._read_group
        self.write: Callable[[Iterable[Pair] | None], Iterator[Pair]]
        self.write = json_pairs.Writer(as_lines=is_last).write if _is_json(write) else self._write

    def read_input(self, line: str) -> Pair:
        return self._read_line(line.encode("utf-8", "surrogateescape"))

    def read_pair(self, parts: tuple[str, str]) -> Pair:
        key, rest = parts
        return self._read_line((key if rest == NO_TAB else f"{key}\t{rest}").encode("latin-1"))

    def _read_group(self, key: str, rests: Iterator[str]) -> tuple[Any, Iterator[Any]]:
        read_key, first = self.read_pair((key, next(rests)))
        return read_key, chain([first], (self.read_pair((key, rest))[1] for rest in rests))

    def _write(self, pairs: Iterable[Pair] | None) -> Iterator[Pair]:
        for key, value in pairs or ():
            for line in self._write_line(key, value).split(b"\n"):
                if self._is_last:
                    yield line.decode("utf-8", "surrogateescape"), None
                else:
                    first, tab, rest = line.rstrip(b"\r").decode("latin-1").partition("\t")
                    yield first, rest if tab else NO_TAB


def _is_json(method: Callable[..., Any]) -> bool:
    """Say whether a method is that of the usual protocol, for which a kernel can stand in."""
    return type(getattr(method, "__self__", None)) is StandardJSONProtocol
