"""Saves a result as one file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from ... import extras
from ...engine import Engine
from ...engine.runs import KeyRange
from ...engine.scratch import new_path
from ...engine.workspace import Workspace
from ...errors import OptionError, OutputError
from ...storage import LOCAL, File, notes, store_for
from ...storage.base import not_found
from ...storage.compression import compress, split_suffix
from ...storage.local import naming_folder
from .text import RecordType

if TYPE_CHECKING:
    from ..._kernels.core.memory import Data

STYLES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".parquet": "parquet"}
OTHER_FORMATS = {
    ".7z", ".arrow", ".avro", ".db", ".doc", ".docx", ".feather", ".gif", ".gzip", ".h5", ".hdf5",
    ".htm", ".html", ".jpeg", ".jpg", ".json", ".lz4", ".npy", ".npz", ".ods", ".orc", ".pdf",
    ".pickle", ".pkl", ".png", ".rar", ".snappy", ".sqlite", ".svg", ".tar", ".tgz", ".toml",
    ".xls", ".xlsm", ".xlsx", ".xml", ".yaml", ".yml", ".zip", ".zstd",
}  # fmt: skip
RENDER_COST = 3
DIRECT_FROM = 1 << 20  # bytes, past which workers write to the file themselves


class OutputFormat(NamedTuple):
    style: str = "tsv"
    compression: str = ""

    @classmethod
    def of(cls, path: str) -> OutputFormat:
        suffix, compression = split_suffix(path)
        if suffix in OTHER_FORMATS or (suffix == ".parquet" and compression):
            raise OptionError(
                f"{path}: fastmr does not write {suffix}{compression} files; "
                f"use .tsv, .csv, .jsonl or .parquet"
            )
        if suffix == ".parquet":
            extras.check("pyarrow")
        return cls(STYLES.get(suffix, "tsv"), compression)


def check_target(path: str, inputs: Iterable[File]) -> None:
    if not path:
        raise OptionError("the output's name is empty")
    store = store_for(path)
    if store.is_folder(path) or path.endswith(("/", os.sep)):
        raise OutputError(f"{path}: it is a folder, and a file's name is needed")
    if store is LOCAL and not os.path.isdir(os.path.dirname(path) or "."):
        raise not_found(path, "its folder does not exist")
    if store.exists(path) and any(store.is_same(path, file) for file in inputs):
        raise OutputError(f"{path}: it is one of the inputs, so it will not be replaced")


def save(engine: Engine, key_ranges: list[KeyRange], record_type: RecordType, path: str) -> None:
    output_format = OutputFormat.of(path)
    store = store_for(path)
    with store.writing(path) as file:
        if output_format.style == "parquet":
            from .tables import write_parquet

            write_parquet(engine, key_ranges, record_type, file)
        else:
            has_path = store is LOCAL and isinstance(file.name, str)
            write(
                engine,
                key_ranges,
                record_type,
                file,
                output_format,
                file.name if has_path else None,
            )


def write(
    engine: Engine,
    key_ranges: list[KeyRange],
    record_type: RecordType,
    file: BinaryIO,
    output_format: OutputFormat,
    shared_path: str | None,
) -> None:
    """If workers can open the file as `shared_path`, its lines need not pass through here."""
    header = f"\ufeff{','.join(record_type.columns)}\r\n" if output_format.style == "csv" else ""
    if header or not key_ranges:
        file.write(compress(header.encode(), output_format.compression))
    is_large = sum(key_range.size for key_range in key_ranges) > DIRECT_FROM
    if not (is_large and engine.shares_files and shared_path and os.path.isfile(shared_path)):
        for lines in engine.run(
            partial(_render, record_type, output_format), key_ranges, RENDER_COST
        ):
            file.write(lines)
        return
    file.flush()
    folder = engine.scratch.folder()
    markers = [new_path(folder) for _ in range(len(key_ranges) + 1)]
    notes.post(markers[0], file.tell())
    turns = map(_Turn, key_ranges, markers, markers[1:])
    file.seek(
        max(
            engine.run(
                partial(_write_in_turn, record_type, output_format, shared_path), turns, RENDER_COST
            )
        )
    )


def _render(
    record_type: RecordType, output_format: OutputFormat, _: Workspace, key_range: KeyRange
) -> Data:
    return compress(
        record_type.lines(key_range.read(), output_format.style)[0], output_format.compression
    )


class _Turn(NamedTuple):
    """A key range's place in the file is known once the one before it has been rendered."""

    key_range: KeyRange
    start_marker: str
    end_marker: str

    @property
    def size(self) -> int:
        return self.key_range.size


def _write_in_turn(
    record_type: RecordType,
    output_format: OutputFormat,
    path: str,
    workspace: Workspace,
    turn: _Turn,
) -> int:
    lines = _render(record_type, output_format, workspace, turn.key_range)
    start: int = notes.wait_for(turn.start_marker, partial(workspace.advance, 0))
    notes.post(turn.end_marker, start + len(lines))
    with naming_folder(os.path.dirname(os.path.realpath(path))), open(path, "r+b") as file:
        file.seek(start)
        file.write(lines)
    return start + len(lines)
