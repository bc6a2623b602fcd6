"""The kernels, one at a time: pytest benchmarks"""

from functools import partial

import corpora
import pytest

from fastmr._kernels.core import simd
from fastmr._kernels.count.counter import Counter
from fastmr._kernels.formats.render import Renderer
from fastmr._kernels.runs.merge import Merger
from fastmr._kernels.runs.run import Run, RunWriter
from fastmr._kernels.runs.sort import write_counts
from fastmr.jobs.counting.tokenizers import Native


@pytest.fixture(scope="module")
def text():
    return corpora.english_30().read_bytes()


def counted(text, tokens="whitespace"):
    """A counter that has read the text, and the writer that it will spill to."""
    out = RunWriter()
    counter = Counter(Native(tokens).scanner(), None, 1 << 30, partial(write_counts, out=out))
    assert counter.feed(text)
    return counter, out


@pytest.fixture(scope="module")
def run(text):
    counter, out = counted(text)
    counter.flush()
    return Run(out.finish())


@pytest.mark.parametrize("level", simd.levels())
@pytest.mark.parametrize("tokens", ["whitespace", "single-space", "ascii", "words", "chars"])
def test_scan_and_count(benchmark, monkeypatch, text, tokens, level):
    monkeypatch.setenv("FASTMR_SIMD", level)
    counter, _ = benchmark(counted, text, tokens)
    assert counter.n_records == text.count(b"\n")


def test_sort(benchmark, text):
    def sort(counter, out):
        counter.flush()
        return Run(out.finish())

    found = benchmark.pedantic(sort, setup=lambda: (counted(text), {}), rounds=10)
    assert found.total == len(text.split())


def test_merge(benchmark, run):
    def merge():
        Merger([run] * 4).write_to(out := RunWriter())
        return Run(out.finish())

    assert benchmark(merge).total == 4 * run.total


@pytest.mark.parametrize("style", ["tsv", "csv", "jsonl"])
def test_render(benchmark, run, style):
    (lines,) = benchmark(Renderer(style).lines, run)
    assert bytes(lines).count(b"\n") == run.n_records
