"""What release 0.1.0 saved still opens, whole.

The files in saved_by_0.1 hold COUNTS and PAIRS. That release wrote them, so they never change.
"""

import datetime
import pickle
from decimal import Decimal
from pathlib import Path

import pytest

import fastmr

SAVED = Path(__file__).with_name("saved_by_0.1")
COUNTS = {
    "": 1, "=1+1": 2, "'=1": 3, "007": 4, "a\tb": 5, 'say "hi"': 6, "a,b;c": 7, "C:\\temp": 8,
    "don't": 9, "don’t": 10, "上海": 11, "\ufeffmarked": 12, "😀": 13, "long" * 20: 1000,
}  # fmt: skip
MARKED = {"\ufeffa": 1, "😀": 2}
PAIRS = [
    ("text", [1, 2.5, None]),
    (("a", 1), {"k": True}),
    (2**70, Decimal("1.10")),
    (datetime.date(2026, 1, 2), b"\xff"),
]


@pytest.mark.parametrize(
    "name", ["counts.tsv", "counts.tsv.gz", "counts.csv", "counts.jsonl", "counts.parquet", "parts"]
)
def test_counts(name):
    assert fastmr.load(SAVED / name) == COUNTS


@pytest.mark.parametrize("name", ["sums.tsv", "sums.csv", "sums.jsonl", "sums.parquet"])
def test_a_result_of_sums(name):
    assert fastmr.load(SAVED / name) == COUNTS


@pytest.mark.parametrize("name", ["marked.tsv", "marked_parts"])
def test_a_first_key_that_starts_like_a_bom(name):
    assert fastmr.load(SAVED / name) == MARKED


def test_a_pickle_of_counts():
    counts = pickle.loads((SAVED / "counts.pickle").read_bytes())
    assert isinstance(counts, fastmr.Counts)
    assert list(counts.items()) == sorted(COUNTS.items())
    assert counts.counters["map_output_records"] == counts.total() == sum(COUNTS.values())
    assert (counts + counts)["don’t"] == 20


def test_a_pickle_of_a_result():
    result = pickle.loads((SAVED / "result.pickle").read_bytes())
    assert isinstance(result, fastmr.Result)
    assert list(result) == PAIRS
    assert result.counters["map_output_records"] == len(PAIRS)
