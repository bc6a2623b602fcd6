"""Parses saved counts into sorted runs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

from ..._kernels.formats.parse import JSON, TSV, CountsParser
from ..._kernels.runs.sort import write_counts
from ..._kernels.scan.cuts import count_line_ends
from ..._kernels.scan.scanners import LINE_CUTS
from ...engine.runs import StoredRun
from ...engine.workspace import Workspace
from ...errors import LineFault, brief
from ...inputs.blocks import BOM, Block
from ...inputs.options import InputFormat
from ...inputs.reader import Reader, Split
from ...results.formats.bom import is_in_first_key
from ...results.formats.files import STYLES
from ...results.formats.text import RecordType
from ...storage.compression import split_suffix
from ..base import READ_SIZE, Outcome, reader_in
from . import parquet
from .parquet import NOT_A_COUNT

DELIMITERS = {"tsv": TSV, "jsonl": JSON}  # a CSV file's header tells its own
CSV_HEADER = rb'(?i)(?P<group>"?group"?[,;])?"?key"?(?P<delimiter>[,;])"?(count|value)"?(?![^\r\n])'


def style_of(split: Split) -> str:
    return STYLES.get(split_suffix(split.name)[0], "tsv")


def has_groups(split: Split, reader: Reader) -> bool | None:
    """Say whether a file has a column of groups, or None if it does not tell."""
    style = style_of(split)
    if style == "tsv" or split.size < 0:
        return None
    if style == "parquet":
        return parquet.has_groups(split)
    lines = (line for block in reader.blocks(split) for line in bytes(block.data).splitlines())
    if (line := next(filter(bytes.strip, lines), None)) is None:
        return None
    if style == "jsonl":
        return _from_json(line)[0] is not None
    return bool((header := re.match(CSV_HEADER, line)) and header["group"])


class LoadTask(NamedTuple):
    input_format: InputFormat
    record_type: RecordType
    tsv_files: dict[str, Split]  # by name, for a second look at one that starts with U+FEFF
    max_held_bytes: int

    def run(self, workspace: Workspace, splits: Iterable[Split]) -> Outcome:
        parser = CountsParser(_from_json, is_grouped=self.record_type.is_grouped)
        reader = reader_in(workspace, self.input_format, LINE_CUTS, step=READ_SIZE)
        runs: list[StoredRun] = []

        def spill(past: int = self.max_held_bytes) -> None:
            if parser.entries.footprint > past:
                runs.append(workspace.write_run(partial(write_counts, parser.entries)).bounded())

        for split in splits:
            try:
                if style_of(split) == "parquet":
                    self._read_parquet(split, parser, spill)
                else:
                    self._read_text(split, reader, parser, spill)
            except LineFault as fault:
                raise reader.placed(fault, split) from None
        spill(past=0)
        return Outcome(runs, {})

    def _read_parquet(self, split: Split, parser: CountsParser, spill: Callable[[], None]) -> None:
        for numbers, strings in parquet.columns(split, self.record_type):
            if bad := parser.feed_columns(numbers, *reversed(strings)):
                raise LineFault(f"{NOT_A_COUNT}: {brief(bad, 80)}")
            spill()

    def _read_text(
        self, split: Split, reader: Reader, parser: CountsParser, spill: Callable[[], None]
    ) -> None:
        delimiter = DELIMITERS.get(style_of(split))
        if delimiter == TSV and self.record_type.is_grouped:
            raise LineFault("TSV does not name its columns, so it cannot be loaded with groups")

        def consume(_: Split, block: Block) -> int:
            nonlocal delimiter
            data = memoryview(self.input_format.decoding.checked(block.data))
            n_lines = count_line_ends(data)
            if block.follows_bom and self._starts_with_bom_key(split.name, reader):
                data = memoryview(BOM + data)
            if delimiter is None:
                header = re.match(CSV_HEADER, data)
                if not header or bool(header["group"]) != self.record_type.is_grouped:
                    raise LineFault(f"the header is not {','.join(self.record_type.columns)}", 0)
                delimiter, data = ord(header["delimiter"]), data[header.end() :]
            if not parser.feed(data, delimiter):
                is_header = re.match(rb"key\t(count|value)\s", data[parser.position :])
                cause = "counts in TSV have no header, and no quotes" if is_header else NOT_A_COUNT
                raise LineFault(cause, count_line_ends(data[: parser.position]))
            spill()
            return n_lines

        reader.read([split], consume)
        if parser.row:
            raise LineFault("a quote is never closed")

    def _starts_with_bom_key(self, name: str, reader: Reader) -> bool:
        """Say whether the U+FEFF at the start of a file belongs to its first key."""
        if name not in self.tsv_files:
            return False
        blocks = reader._replace(advance=lambda _: None).blocks(self.tsv_files[name])
        return is_in_first_key(b"".join(block.data for block in islice(blocks, 3)), name)


def _from_json(line: bytes) -> tuple[object, object, object]:
    """Return a line's group, key and count. A result's pairs have a value in place of a count."""
    try:
        row = _json_decoder().decode(line) if line.strip() else {"key": "", "count": 0}
    except (ValueError, RecursionError):
        return None, None, None
    return row.get("group"), row.get("key"), row.get("count", row.get("value"))


@cache
def _json_decoder() -> Any:
    import msgspec

    return msgspec.json.Decoder(dict)
