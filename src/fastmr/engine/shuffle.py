"""The one shuffle: cuts sorted runs into key ranges, and has workers merge these."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice, pairwise

from ..storage.local import discard
from . import machine
from .base import Engine
from .runs import KeyRange, StoredRun
from .workspace import Workspace

MAX_FAN_IN = 128
CLUSTER_FAN_IN = 32  # each run of each key range is a task there
MERGE_COST = 2
RANGES_PER_WORKER = 4

Chain = list[StoredRun]  # pieces whose key ranges follow one another


def shuffle(
    engine: Engine,
    runs: Iterable[StoredRun],
    *,
    cost: float = MERGE_COST,
    also_at: Iterable[bytes] = (),
) -> list[KeyRange]:
    """Segments that cover a job's runs, which may be used up. Values stay in the runs' order.

    `cost` is that of the task that will read them. One starts at each key in `also_at`.
    """
    chains = [[run] for run in runs if run.n_records]
    # A key range can overlap a few pieces of each chain, and each is an open file.
    fan_in = min(max((machine.max_open_files() - 24) // 4, 2), MAX_FAN_IN)
    fan_in = fan_in if engine.shares_files else CLUSTER_FAN_IN
    while len(chains) > fan_in:
        groups = [chains[start : start + fan_in] for start in range(0, len(chains), fan_in)]
        plans = [cut(engine, group) for group in groups]
        merged, _ = merge(engine, [key_range for plan in plans for key_range in plan])
        for piece in (piece for chain in chains for piece in chain):
            if isinstance(piece.held, str):
                discard(piece.held)
        rest = iter(merged)
        chains = [list(islice(rest, len(plan))) for plan in plans]
    return cut(engine, chains, cost=cost, also_at=also_at)


def as_chain(engine: Engine, runs: list[StoredRun]) -> Chain | None:
    """The runs in key order, if they are just what merging them would give."""
    chain = sorted(runs, key=lambda run: run.low)
    most = engine.max_range_bytes
    are_apart = all(a.high is not None and a.high <= b.low for a, b in pairwise(chain))
    are_few = len(chain) <= engine.n_workers + 4 * sum(run.size for run in chain) // most
    return chain if are_apart and are_few and all(run.size <= most for run in chain) else None


def cut(
    engine: Engine, chains: list[Chain], *, cost: float = MERGE_COST, also_at: Iterable[bytes] = ()
) -> list[KeyRange]:
    """Segments of about equal size, judged by the pieces' samples."""
    pieces = [piece for chain in chains for piece in chain if piece.n_records]
    total = sum(piece.size for piece in pieces)
    starts = set(also_at)
    least = 0 if engine.resources.insists_on_workers else engine.min_task_bytes / cost / 8
    size = min(max(total / engine.n_workers / RANGES_PER_WORKER, least), engine.max_range_bytes)
    samples = [(key, piece.size / len(piece.samples)) for piece in pieces for key in piece.samples]
    sizes = {b"": 0.0}
    low = b""
    for key, weight in sorted(samples + [(key, 0.0) for key in starts]):
        if key != low and (sizes[low] >= size or key in starts):
            sizes[low := key] = 0.0
        sizes[low] += weight
    return [
        KeyRange(
            [piece.held for piece in pieces if piece.overlaps(low, high)],
            int(sizes[low]),
            low,
            high,
        )
        for low, high in zip(sizes, [*list(sizes)[1:], None], strict=True)
    ]


def merge(engine: Engine, key_ranges: list[KeyRange]) -> tuple[Chain, int]:
    """A piece for each key range, and the number of distinct keys that they had."""
    merged = list(engine.run(_merge, key_ranges, MERGE_COST))
    return [piece for piece, _ in merged], sum(n_groups for _, n_groups in merged)


def _merge(workspace: Workspace, key_range: KeyRange) -> tuple[StoredRun, int]:
    merger = key_range.merger()
    piece = workspace.write_run(lambda out: merger.write_to(out, key_range.min_count))
    return piece._replace(low=key_range.low, high=key_range.high), merger.n_groups
