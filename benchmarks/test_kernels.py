"""The kernels, one at a time: pytest benchmarks"""

import corpora
import pytest

from fastmr._kernels.core import simd
from fastmr._kernels.count.counter import Counter
from fastmr._kernels.count.totals import Totals
from fastmr._kernels.formats.render import Renderer
from fastmr._kernels.runs.merge import Merger
from fastmr._kernels.runs.run import Run, RunWriter
from fastmr.jobs.counting.tokenizers import Native


@pytest.fixture(scope="module")
def text():
    return corpora.english_30().read_bytes()


def counted(text, tokens="whitespace"):
    """A counter that has read the text, and the writer that it will spill to."""
    out = RunWriter()
    counter = Counter(Native(tokens).scanner(), None, 1 << 30, lambda write_run: write_run(out))
    assert counter.feed(text)
    return counter, out


def dealt(counter, out):
    counter.finish()
    return Run(out.finish())


def added_up(buckets):
    Totals(min_count=1, top=0).write_to(out := RunWriter(), Merger([buckets]), b"", None)
    return Run(out.finish())


@pytest.fixture(scope="module")
def run(text):
    return added_up(dealt(*counted(text)))


@pytest.mark.parametrize("level", simd.levels())
@pytest.mark.parametrize("tokens", ["whitespace", "single-space", "ascii", "words", "chars"])
def test_scan_and_count(benchmark, monkeypatch, text, tokens, level):
    monkeypatch.setenv("FASTMR_SIMD", level)
    counter, _ = benchmark(counted, text, tokens)
    assert counter.n_records == text.count(b"\n")


def test_deal(benchmark, text):
    buckets = benchmark.pedantic(dealt, setup=lambda: (counted(text), {}), rounds=10)
    assert buckets.total == len(text.split())


def test_add_up_and_sort(benchmark, text):
    assert benchmark(added_up, dealt(*counted(text))).n_records == len(set(text.split()))


def test_merge(benchmark, run):
    def merge():
        Merger([run] * 4).write_to(out := RunWriter())
        return Run(out.finish())

    assert benchmark(merge).total == 4 * run.total


@pytest.mark.parametrize("style", ["tsv", "csv", "jsonl"])
def test_render(benchmark, run, style):
    lines = benchmark(Renderer(style).counts, run)
    assert bytes(lines).count(b"\n") == run.n_records
