"""Saves a result as one file."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

from ...engine import costs
from ...engine.workspace import Workspace
from ...errors import OptionError, OutputError
from ...storage import LOCAL, File, check_writable, store_for
from ...storage.base import not_found
from ...storage.compression import compress, split_suffix
from ..output import Output
from .text import RecordType
lazy from ... import extras
lazy from ..._kernels.aliases import Data
lazy from ..._kernels.runs.run import Run
lazy from ..display import visible
lazy from .bom import guarded
lazy from .tables import write_parquet

STYLES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".parquet": "parquet"}
OTHER_FORMATS = {
    ".7z", ".arrow", ".avro", ".db", ".doc", ".docx", ".feather", ".gif", ".gzip", ".h5", ".hdf5",
    ".htm", ".html", ".jpeg", ".jpg", ".json", ".lz4", ".npy", ".npz", ".ods", ".orc", ".pdf",
    ".pickle", ".pkl", ".png", ".rar", ".snappy", ".sqlite", ".svg", ".tar", ".tgz", ".toml",
    ".xls", ".xlsm", ".xlsx", ".xml", ".yaml", ".yml", ".zip", ".zstd",
}  # fmt: skip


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
    """Refuse, before any work is done, a file that cannot or must not be written."""
    if not path:
        raise OptionError("the output's name is empty")
    check_writable(path)
    store = store_for(path)
    if store.is_folder(path) or path.endswith(("/", os.sep)):
        raise OutputError(f"{path}: it is a folder, and a file's name is needed")
    if store is LOCAL and not os.path.isdir(os.path.dirname(path) or "."):
        raise not_found(path, "its folder does not exist")
    if store.exists(path) and any(store.is_same(path, file) for file in inputs):
        raise OutputError(f"{path}: it is one of the inputs, so it will not be replaced")


def save(output: Output, path: str) -> None:
    output_format = OutputFormat.of(path)
    store = store_for(path)
    with store.writing(path) as file:
        if output_format.style == "parquet":
            write_parquet(output, file)
        elif store is LOCAL and file.isatty():
            show(output, file)
        else:
            members = rendered(output, output_format)
            if output_format.style == "tsv":
                members = guarded(members, output_format.compression, path)
            for member in members:
                file.write(member)


def rendered(output: Output, output_format: OutputFormat) -> Iterator[Data]:
    """Yield the text that the tasks render, as whole lines, for this process alone to write."""
    header = output.record_type.header(output_format.style)
    if header or not output.key_ranges:
        yield compress(header, output_format.compression)
    yield from output.map(partial(_render, output.record_type, output_format), costs.RENDER)


def show(output: Output, terminal: BinaryIO) -> None:
    """Write TSV with its control characters shown, since a terminal would obey them."""
    for lines in rendered(output, OutputFormat()):
        output.engine.progress.close()
        rows = (line.split("\t") for line in str(lines, "utf-8", "backslashreplace").split("\n"))
        terminal.write("\n".join("\t".join(map(visible, row)) for row in rows).encode())


def _render(
    record_type: RecordType, output_format: OutputFormat, _: Workspace, __: int, run: Run
) -> Data:
    return compress(record_type.lines(run, output_format.style), output_format.compression)
