"""Gives a mapper its records, and tells `context()` where each is from."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ..._kernels.objects.drivers import Mapper
from ..._kernels.objects.pairs import Sink
from ..._kernels.scan.cuts import count_line_ends
from ..._kernels.scan.scanners import LINE_CUTS
from ...contexts import Context
from ...engine.workspace import Workspace
from ...errors import RecordFailed
from ...inputs.blocks import Block, stored_size
from ...inputs.reader import InputFormat, Split
from ...results.stored import ResultSplit
from ..base import SLOW_READ_SIZE, reader_in


def map_records(
    function: Callable[..., object],
    sink: Sink,
    splits: Iterable[Split],
    *,
    input_format: InputFormat,
    workspace: Workspace,
    context: Context,
) -> dict[str, int]:
    """Call the function on each record, give its pairs to the sink, and return the counters."""
    mapper = Mapper(function, sink, input_format.decoding.errors)
    reader = reader_in(workspace, input_format, LINE_CUTS, step=SLOW_READ_SIZE)

    def consume(_: Split, block: Block) -> int:
        before = mapper.n_records
        context.find_offset = _offsets(block, mapper)
        try:
            mapper.feed(block.data)
        except UnicodeDecodeError:
            raise input_format.decoding.fault(
                count_line_ends(block.data[: mapper.position])
            ) from None
        except RecordFailed as fault:
            fault.line = count_line_ends(block.data[: mapper.position])
            raise
        return mapper.n_records - before

    for split in splits:
        context.path, context.source_index = split.name, split.source_index
        if isinstance(split, ResultSplit):
            context.find_offset = lambda: None
            try:
                mapper.feed_records(split.record_type.items(split.key_range.read()))
            except RecordFailed as fault:
                raise fault.placed("a pair of an earlier result") from fault.__cause__
            workspace.advance(split.size)
        else:
            reader.read([split], consume)
    return {"map_input_records": mapper.n_records}


def _offsets(block: Block, mapper: Mapper) -> Callable[[], int]:
    """Make a function that finds the current line in its file. As in Hadoop, the first is at 0."""
    position, offset = 0, block.offset

    def find_offset() -> int:
        nonlocal position, offset
        offset += stored_size(block.data[position : mapper.position], block.encoding)
        position = mapper.position
        return offset if position or not block.follows_bom else 0

    return find_offset
