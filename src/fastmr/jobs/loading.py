"""`load`: saved counts are a source like any other, and go through the same shuffle."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from .._kernels.cuts import count_line_ends
from .._kernels.parse import Parser
from .._kernels.scan import LINE_CUTS
from .._kernels.sort import write_counts
from ..engine import Engine
from ..engine.pieces import Piece
from ..engine.workspace import Workspace
from ..errors import InputError, LineFault, brief
from ..inputs.blocks import BOM, Block
from ..inputs.reader import Form, Pack, Reader, Split
from ..inputs.splits import Whole
from ..results.counts import Counts, check_total
from ..results.files import STYLES
from ..storage import store_for
from ..storage.compression import split_suffix
from .base import READ_SIZE, Options, Outcome, reader_in
from .counting import TallyJob

if TYPE_CHECKING:
    from typing_extensions import Unpack

LOAD_COST = 6
NOT_A_COUNT = "this is not a key and its count"
CSV_HEADER = rb'(?i)"?key"?([,;])"?(count|value)"?'


def load(path: str | os.PathLike[str], **options: Unpack[Options]) -> Counts:
    """The counts that `save` or `save_parts` wrote, or those in Hadoop's part files.

    >>> counts = fastmr.word_count("book.txt")
    >>> counts.save("counts.csv")
    >>> fastmr.load("counts.csv") == counts
    True
    """
    return Counts(*LoadJob(os.fspath(path), **options).finish())


class LoadJob(TallyJob):
    def __init__(self, path: str, **options: Any) -> None:
        store = store_for(path)
        is_folder = store.is_folder(path)
        if is_folder and not store.exists(f"{path.rstrip('/')}/_SUCCESS"):
            raise InputError(f"{path}: there is no _SUCCESS, so the job may not have finished")
        super().__init__(path, **options)
        if is_folder:
            self.sources.splits = _parts_among(self.sources.splits, path)
        self.sources.files = []  # saving counts over those that they came from loses nothing

    def runs(self, engine: Engine) -> list[Piece]:
        planner = self.planner(engine, self.policy(engine, LOAD_COST), LINE_CUTS)
        splits = self.sources.splits
        packs: Iterable[Pack] = [Pack([split]) for split in splits]
        if all(_style_of(split) == "tsv" for split in splits):
            packs = planner.packs(self.sources)
        with_bom = {split.name for split in splits if _starts_with_bom_key(split, planner.reader)}
        runs = self.map(engine, partial(_load, self.form, with_bom), packs, LOAD_COST)
        check_total(sum(run.total for run in runs))
        return runs


def _parts_among(splits: list[Split], folder: str) -> list[Split]:
    parts = [split for split in splits if os.path.basename(split.name).startswith("part-")]
    if not parts:
        raise InputError(f"{folder}: the folder has no part files")
    numbers = {int(n[1]) for part in parts if (n := re.search(r"part-r-([0-9]+)[^/]*$", part.name))}
    if lost := set(range(len(numbers))) - numbers:
        raise InputError(f"{folder}: part-r-{min(lost):05} is missing")
    return parts


def _style_of(split: Split) -> str:
    return STYLES.get(split_suffix(split.name)[0], "tsv")


def _starts_with_bom_key(split: Split, reader: Reader) -> bool:
    """A key can start with U+FEFF. It comes first only if the next key is no lower."""
    if _style_of(split) != "tsv" or split.size < 0:
        return False
    blocks = list(islice(reader.blocks(split), 3))
    lines = b"".join(block.data for block in blocks).splitlines()
    return bool(lines) and blocks[0].follows_bom and all(line >= BOM for line in lines[1:2])


def _load(form: Form, with_bom: set[str], workspace: Workspace, pack: Pack) -> Outcome:
    parser = Parser()
    pieces: list[Piece] = []

    def spill(past: int) -> None:
        if parser.entries.footprint > past:
            pieces.append(workspace.write_run(partial(write_counts, parser.entries)))

    def consume(split: Split, block: Block) -> int:
        data = form.decoding.decode(block.data).encode()
        n_lines = count_line_ends(data)
        if block.follows_bom and split.name in with_bom:
            data = BOM + data
        if _style_of(split) == "csv" and split not in delimiters:
            header = re.match(CSV_HEADER, data)
            if not header:
                raise LineFault("the header is not key,count", 0)
            delimiters[split], data = ord(header[1]), data[header.end() :]
        if not parser.feed(data, delimiters.get(split, ord("\t"))):
            raise LineFault(NOT_A_COUNT, count_line_ends(data[: parser.position]))
        spill(workspace.budget // 2)
        return n_lines

    delimiters: dict[Split, int] = {}
    reader = reader_in(workspace, form, LINE_CUTS, READ_SIZE)
    for split in pack:
        try:
            if _style_of(split) in ("tsv", "csv"):
                reader.read([split], consume)
            else:
                for keys, counts in _batches(split, reader):
                    if (bad := parser.extend(keys, counts)) is not None:
                        raise LineFault(f"{NOT_A_COUNT}: {brief(bad, 80)}")
                    spill(workspace.budget // 2)
            if parser.row:
                raise LineFault("a quote is never closed")
        except LineFault as fault:
            raise reader.placed(fault, split) from None
    spill(0)
    return Outcome(pieces, {})


def _batches(split: Split, reader: Reader) -> Iterator[tuple[Iterable[Any], Iterable[Any]]]:
    """The keys and the counts of a JSON Lines or Parquet file."""
    from ..inputs.columns import decoded_blocks, json_rows, parquet_batches

    assert isinstance(split, Whole)
    style, decoding = _style_of(split), reader.form.decoding
    if style == "parquet":
        with store_for(split.file.path).open(split.file) as file:
            for batch in parquet_batches(file, [0, 1], 0, 1):
                yield batch.column(0).to_pylist(), batch.column(1).to_pylist()
        return
    for first_line, lines in decoded_blocks(split.rows(reader), decoding):
        try:
            rows = _json_decoder().decode_lines(lines)
            yield [row.key for row in rows], [row.count for row in rows]
        except ValueError:  # a result's pairs, or something that is not counts
            rows = list(json_rows(lines, first_line))
            yield [r.get("key") for r in rows], [r.get("count", r.get("value")) for r in rows]


@cache
def _json_decoder() -> Any:
    import msgspec

    return msgspec.json.Decoder(msgspec.defstruct("Row", ["key", "count"], gc=False))
