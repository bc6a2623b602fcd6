"""Finds all that a job will read, before it reads any of it."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import IO, Any

from ..errors import InputError, OptionError, SourceError, brief
from ..storage import LOCAL, File, store_for
from ..storage.base import is_hadoop_marker, not_found
from ..storage.compression import split_suffix
from .iterables import Items, Objects, Strings, Texts
from .options import FORMAT_OF_SUFFIX, FORMATS, InputFormat
from .reader import Split
from .splits import WholeFile
lazy from .. import extras
lazy from .streams import OpenFile


class HasSplits(ABC):
    """A source that is cut up already, as results are."""

    _files: list[File]

    @abstractmethod
    def _splits(self, source_index: int) -> list[Split]: ...


type Source = "str | os.PathLike[str] | IO[Any] | Texts | Items | HasSplits | Iterable[Source]"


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
        if input_format.reads_tables:
            self._check_tables()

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
        is_one = isinstance(source, (str, bytes, os.PathLike, Texts, Items, HasSplits))
        if is_one or hasattr(source, "read"):
            return None
        is_data = any(hasattr(source, name) for name in ("dtype", "type", "columns"))
        if is_data or isinstance(source, Mapping) or not isinstance(source, Iterable):
            raise _not_a_source(source)
        if not (members := list(source)):
            raise InputError("the list of sources is empty")
        return members

    def _add(self, source: Any, index: int) -> None:
        if (members := self._members(source)) is not None:
            try:
                for member in members:
                    self._add(member, index)
            except FileNotFoundError:
                is_pair = isinstance(source, tuple) and len(source) == 2
                if is_pair or any(isinstance(member, (int, float)) for member in members):
                    raise _not_a_source(source) from None
                raise
        elif isinstance(source, HasSplits):
            if self.input_format.consumer != "mapper" and not self.input_format.reads_lines:
                raise OptionError(
                    "a result is counted by its lines, so `records`, `record_start` and `column` "
                    "do not go with it"
                )
            self.splits += source._splits(index)
            self.files += source._files
            self.results.append(source)
        elif isinstance(source, Texts):
            self.splits.append(Strings(source, index))
        elif isinstance(source, Items):
            if self.input_format.consumer != "mapper":
                raise SourceError(
                    "fastmr.items is for a mapper; to count strings, use fastmr.texts"
                )
            self.splits.append(Objects(source, index))
        elif source == "-":
            if sys.stdin is None:
                raise InputError("standard input is closed")
            self._add_open_file(getattr(sys.stdin, "buffer", sys.stdin), "<stdin>", index)
        elif isinstance(source, (str, bytes, os.PathLike)):
            path = os.fsdecode(source)
            files = store_for(path).find(path, self._skipped)
            if self.input_format.reads_tables:
                files = [file for file in files if file.name == path or not _is_note(file.name)]
                if not files:
                    raise not_found(path, "it has notes, but no tables")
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

    def _check_tables(self) -> None:
        input_format = self.input_format
        for split in self.splits:
            if isinstance(split, Strings) or (isinstance(split, Objects) and input_format.columns):
                option = "`column`" if input_format.columns else "`records` 'row'"
                raise OptionError(f"{split.name} is not a file of a table, which {option} needs")
            if isinstance(split, (WholeFile, OpenFile)):
                if not (file_format := input_format.format_of(split.name)):
                    raise OptionError(
                        f"{split.name}: its name does not tell what kind of table it is. "
                        f"Give `format`: one of {', '.join(FORMATS)}"
                    )
                if file_format == "parquet":
                    extras.check("pyarrow")


def _is_note(path: str) -> bool:
    """Say whether a file is one of those that describe a data set."""
    name = os.path.basename(path).upper()
    is_table = split_suffix(path)[0] in FORMAT_OF_SUFFIX
    return not is_table and (name.startswith(("README", "LICENSE")) or name.endswith(".MD"))


def _not_a_source(thing: Any) -> SourceError:
    shown = f"a {type(thing).__name__}" if hasattr(thing, "columns") else brief(thing, 60)
    return SourceError(
        f"a source is a path, an open file, a result or a list of these, not {shown}. For objects "
        f"or the rows of a table use fastmr.items, and for strings fastmr.texts"
    )
