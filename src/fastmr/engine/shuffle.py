"""The one shuffle: cuts runs into key ranges, which workers can reduce apart."""

from collections.abc import Iterable
from itertools import islice, pairwise

from . import costs, machine
from .base import Engine
from .runs import KeyRange, Reduced, StoredRun
from .workspace import Workspace

MAX_FAN_IN = 240
CLUSTER_FAN_IN = 32  # each run of each key range is a task there
RANGES_PER_WORKER = 4
# The buckets at the edges of a key range are read twice, so a large job cuts only this many ranges.
# Any other keeps them small, so that a range is still in the cache when it is written out.
MAX_BUCKET_RANGES = 256
BUCKET_RANGE_BYTES = 2 << 20

type Chain = list[StoredRun]  # runs whose keys follow one another


def shuffle(
    engine: Engine,
    runs: Iterable[StoredRun],
    *,
    cost: float = costs.MERGE,
    also_at: Iterable[bytes] = (),
) -> list[KeyRange]:
    """Return key ranges that cover the runs, which may be used up. Values stay in the runs' order.

    `cost` is that of the task that will read a range. One starts at each key in `also_at`.
    If the runs are too many to open at once, groups of them are reduced first.
    """
    chains = [[run] for run in runs if run.n_records]
    fan_in = _fan_in(engine, chains)
    while len(chains) > fan_in:
        groups = [chains[start : start + fan_in] for start in range(0, len(chains), fan_in)]
        plans = [cut(engine, group) for group in groups]
        key_ranges = [key_range for plan in plans for key_range in plan]
        reduced = iter([run for run, _ in engine.run(store, key_ranges, costs.MERGE)])
        for chain in chains:
            for run in chain:
                run.holder.discard()
        chains = [list(islice(reduced, len(plan))) for plan in plans]
        fan_in = _fan_in(engine, chains)
    return cut(engine, chains, cost=cost, also_at=also_at)


def _fan_in(engine: Engine, chains: list[Chain]) -> int:
    if not engine.shares_files:
        return CLUSTER_FAN_IN
    # A key range can overlap a few runs of each chain, and each is an open file.
    fan_in = min((machine.max_open_files() - 24) // 4, MAX_FAN_IN)
    if chains and chains[0][0].holds_buckets:  # a range must also be many buckets wide
        largest = max(run.size for (run,) in chains)
        fan_in = min(fan_in, 2 * MAX_BUCKET_RANGES * (engine.budget // 8) // largest)
    return max(fan_in, 2)


def as_chain(engine: Engine, runs: list[StoredRun]) -> Chain | None:
    """Return sorted runs in key order, if they are just what reducing them would give."""
    chain = sorted(runs, key=lambda run: run.low)
    max_size = engine.max_range_bytes
    are_apart = all(a.high is not None and a.high <= b.low for a, b in pairwise(chain))
    are_few = len(chain) <= engine.n_workers + 4 * sum(run.size for run in chain) // max_size
    return chain if are_apart and are_few and all(run.size <= max_size for run in chain) else None


def cut(
    engine: Engine, chains: list[Chain], *, cost: float = costs.MERGE, also_at: Iterable[bytes] = ()
) -> list[KeyRange]:
    """Return key ranges of about equal size, judged by the runs' samples."""
    runs = [run for chain in chains for run in chain if run.n_records]
    holds_buckets = any(run.holds_buckets for run in runs)
    size = _range_size(engine, sum(run.size for run in runs), cost, holds_buckets)
    starts = set(also_at)
    samples = [(key, run.size / len(run.samples)) for run in runs for key in run.samples]
    sizes, low = {b"": 0.0}, b""
    for key, weight in sorted(samples + [(key, 0.0) for key in starts]):
        if key != low and (sizes[low] >= size or key in starts):
            sizes[low := key] = 0.0
        sizes[low] += weight
    return [
        KeyRange(
            [run.holder for run in runs if run.overlaps(low, high)],
            int(sizes[low]),
            low,
            high,
            holds_buckets=holds_buckets,
        )
        for low, high in zip(sizes, [*list(sizes)[1:], None], strict=True)
    ]


def _range_size(engine: Engine, total: int, cost: float, holds_buckets: bool) -> float:
    max_size = engine.max_range_bytes
    if holds_buckets and engine.shares_files:
        # A range can triple as its keys get their prefixes back, and the caller holds a few.
        small = min(BUCKET_RANGE_BYTES, engine.budget // 32)
        max_size = min(max(total // MAX_BUCKET_RANGES, small), engine.budget // 8)
    min_size = 0 if engine.needs_workers else engine.min_task_bytes / cost / 8
    return min(max(total / engine.n_workers / RANGES_PER_WORKER, min_size), max_size)


def store(workspace: Workspace, key_range: KeyRange) -> tuple[StoredRun, Reduced]:
    """Reduce a key range to a run. This is a task."""
    found: list[Reduced] = []
    run = workspace.write_run(lambda out: found.append(key_range.reduce_to(out)))
    return run._replace(low=key_range.low, high=key_range.high), found[0]
