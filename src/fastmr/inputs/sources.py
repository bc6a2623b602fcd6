"""Finds all that a job will read, before it reads any of it."""

from __future__ import annotations

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, Any, TypeAlias

from .. import extras
from .._kernels.scan.cuts import Cuts
from ..errors import InputError, LineFault, OptionError, brief
from ..storage import LOCAL, File, store_for
from ..storage.base import is_hadoop_marker
from .reader import InputFormat, Reader, Split
from .splits import WholeFile, format_of
from .streams import OpenFile, Strings, Texts


class HasSplits(ABC):
    """A source that is cut up already, as results are."""

    _files: list[File]

    @abstractmethod
    def _splits(self, source_index: int) -> list[Split]: ...


Source: TypeAlias = "str | os.PathLike[str] | IO[Any] | Texts | HasSplits | Iterable[Source]"


class Sources:
    """One split for each file or stream, in input order. Planning cuts and packs them."""

    def __init__(self, source: Source, input_format: InputFormat) -> None:
        self.input_format = input_format
        self.splits: list[Split] = []
        self.files: list[File] = []  # that no output may replace
        self.results: list[HasSplits] = []  # kept alive until they have been read
        self._skipped: list[str] = []
        members = self._members(source)
        for index, member in enumerate([source] if members is None else members):
            self._add(member, index)
        if input_format.column is not None:
            self._check_column(input_format.column)

    @property
    def n_hidden(self) -> int:
        return sum(not is_hadoop_marker(name) for name in self._skipped)

    @property
    def n_bytes(self) -> int | None:
        """As stored, if that is known."""
        sizes = [
            split.file.size if isinstance(split, WholeFile) else split.size for split in self.splits
        ]
        return None if -1 in sizes else sum(sizes)

    def _members(self, source: Any) -> list[Any] | None:
        if isinstance(source, (str, bytes, os.PathLike, Texts, HasSplits)) or hasattr(
            source, "read"
        ):
            return None
        if not isinstance(source, Iterable) or hasattr(source, "dtype") or hasattr(source, "type"):
            raise TypeError(
                f"a source is a path, an open file, a result, fastmr.texts(strings) or a list of "
                f"these, not {brief(source, 60)}"
            )
        if not (members := list(source)):
            raise InputError("the list of sources is empty")
        return members

    def _add(self, source: Any, index: int) -> None:
        if (members := self._members(source)) is not None:
            for member in members:
                self._add(member, index)
        elif isinstance(source, HasSplits):
            self.splits += source._splits(index)
            self.files += source._files
            self.results.append(source)
        elif isinstance(source, Texts):
            self.splits.append(Strings(source, index))
        elif source == "-":
            if sys.stdin is None:
                raise InputError("standard input is closed")
            self._add_open_file(getattr(sys.stdin, "buffer", sys.stdin), "<stdin>", index)
        elif isinstance(source, (str, bytes, os.PathLike)):
            path = os.fsdecode(source)
            files = store_for(path).find(path, self._skipped)
            self.splits += [WholeFile(file, index) for file in files]
            self.files += files
        else:
            name = getattr(source, "name", None)
            self._add_open_file(source, name if isinstance(name, str) else "<file>", index)

    def _add_open_file(self, stream: IO[Any], name: str, index: int) -> None:
        split: Split = OpenFile(stream, name, index)
        with suppress(OSError, AttributeError, ValueError):
            (file,) = LOCAL.files_at(f"/dev/fd/{stream.fileno()}", [])
            self.files.append(file)
            if name == "<stdin>" and file.size > 0 and stream.tell() == 0:  # it can be mapped
                split = WholeFile(file._replace(name=name), index)
                stream.seek(0, os.SEEK_END)
        self.splits.append(split)

    def _check_column(self, column: str) -> None:
        formats = [format_of(split.name, self.input_format) for split in self.splits]
        for split, file_format in zip(self.splits, formats, strict=True):
            if file_format is None or (file_format == "parquet" and split.size < 0):
                raise OptionError(
                    f"{split.name}: `column` needs a file named .jsonl, .parquet, .csv or .tsv"
                )
        if set(formats) - {"json"}:
            extras.check("pyarrow")
        shards = [split for split, kind in zip(self.splits, formats, strict=True) if kind == "json"]
        if all(isinstance(split, WholeFile) and split.size >= 0 for split in shards):
            self._find_json_column(shards, column)

    def _find_json_column(self, shards: list[Any], column: str) -> None:
        """Rows may lack it, but not all of them. Nearly always the first settles that."""
        from .tables.columns import checked_blocks, json_rows, no_such_column

        decoding = self.input_format.decoding
        reader = Reader(self.input_format, Cuts(b""), advance=lambda _: None, step=1 << 16)
        columns: dict[str, Any] | None = None
        for shard in shards:
            try:
                for first_line, lines in checked_blocks(shard.rows(reader), decoding):
                    for row in json_rows(lines, first_line):
                        if column in row:
                            return
                        if len(columns := columns or {}) < 100:
                            columns |= dict.fromkeys(row)
            except LineFault as fault:
                raise reader.placed(fault, shard) from None
        if columns is not None:
            raise no_such_column(column, columns).placed(shards[0].name)
