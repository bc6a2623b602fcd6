import os

import pytest

from fastmr._kernels.runs import export
from fastmr._kernels.runs.run import RunWriter
from fastmr.engine import Resources, open_engine
from fastmr.engine.runs import InMemory, StoredRun
from fastmr.engine.shuffle import cut, store


@pytest.fixture
def engine():
    with open_engine(Resources(workers=2, memory="32M"), needs_workers=True) as engine:
        yield engine


def run_of(keys):
    out = RunWriter()
    for key in sorted(keys):
        out.add(key.encode(), 1, b"")
    return StoredRun.of(InMemory(out.finish()))


@pytest.mark.parametrize("prefix", ["", "p" * 3000])
def test_ranges_are_even_and_have_every_key_once(engine, prefix):
    keys = [f"{prefix}{n:06}" for n in range(200_000 // (1 + len(prefix) // 100))]
    key_ranges = cut(engine, [[run_of(keys[::2])], [run_of(keys[1::2])], [run_of(keys[::3])]])
    runs = [key_range.read() for key_range in key_ranges]
    assert [item for run in runs for item in export.items(run)] == [
        (key, 1 + (n % 3 == 0)) for n, key in enumerate(keys)
    ]
    assert len(runs) >= 6
    assert max(run.size for run in runs) < 1.5 * sum(run.size for run in runs) / len(runs)


def test_a_range_opens_only_the_runs_that_reach_it(engine):
    chain = [run_of(f"{letter}{n}" for n in range(999)).bounded() for letter in "ac"]
    key_ranges = cut(engine, [chain], also_at=[b"b", b"c"])
    (gap,) = [key_range for key_range in key_ranges if key_range.low == b"b"]
    assert (gap.high, gap.holders) == (b"c", [])
    assert {len(key_range.holders) for key_range in key_ranges if key_range is not gap} == {1}


def test_a_large_run_in_memory_reaches_all_workers_as_one_file(engine):
    keys = [f"{n:06}" for n in range(100_000)]
    key_ranges = cut(engine, [[run_of(keys)]])
    runs = [run for run, _ in engine.run(store, key_ranges)]
    assert [key for run in runs for key in export.keys(run.holder.open())] == keys
    files = {entry.path for entry in os.scandir(engine.scratch.folder())}
    assert len(key_ranges) > 1 == len(files - {run.holder.temp_file for run in runs})


def test_no_runs_make_one_empty_range(engine):
    (key_range,) = cut(engine, [])
    assert (key_range.low, key_range.high, key_range.read().n_records) == (b"", None, 0)
