"""A Result: its order of values, its equality, and its pairs as text and as tables."""

import math
import pickle
from pathlib import Path
from unittest.mock import patch

import pytest
from building import result_of
from helpers import cli, refusal, write
from hypothesis import given
from hypothesis import strategies as st

import fastmr
from fastmr.results import stored
from fastmr.results.formats.cells import _cell, _key_cell
from fastmr.results.formats.pair_tables import plain_table, table_of_objects

LEAVES = [
    st.none(),
    st.booleans(),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False),
    st.text('a"\\\t\x01é\x7f', max_size=4),
    st.just(b"ab"),
]
keys = st.recursive(st.one_of(LEAVES), lambda inner: st.lists(inner, max_size=3).map(tuple))
values = keys | st.lists(keys | st.floats(), max_size=3)
# Each is a strategy whose values all have one type.
types = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: inner.map(st.lists) | st.lists(inner, max_size=2).map(lambda s: st.tuples(*s)),
    max_leaves=3,
)


@given(st.lists(st.integers(0, 5)), st.integers(1, 9), st.none() | st.integers(-1, 6))
def test_most_common_keeps_ties_in_order(numbers, run_length, n):
    pairs = [(-i, number) for i, number in enumerate(numbers)]
    expected = sorted(pairs, key=lambda pair: -pair[1])[: n and max(n, 0)]
    result = result_of(pairs, run_length)
    assert result.most_common(n) == expected
    with patch.object(stored, "FEW_RECORDS", 0):
        assert result.most_common(n) == expected


@pytest.mark.parametrize("run_length", [1, 2, 9])
def test_most_common_of_values_with_no_order(run_length, monkeypatch):
    monkeypatch.setattr(stored, "FEW_RECORDS", 0)
    result = result_of(list(enumerate([1.0, math.nan, 3, math.nan, -1])), run_length)
    assert [key for key, _ in result.most_common(4)] == [2, 0, 4, 1]
    with pytest.raises(fastmr.Error, match="cannot be put in order"):
        result_of(list(enumerate([1, 2, "3"])), run_length).most_common(1)


def test_run_takes_top():
    job = write("job.py", "def mapper(line):\n    yield (line, 0), len(line) / 2\n")
    path = write("a.txt", "a\nccc\nbb\ndd\n")
    assert cli("run", job, path, "--top=2").stdout == b"ccc\t0\t1.5\nbb\t0\t1.0\n"
    assert "--top" in refusal("run", job, path, "--top=2", "--output-dir=out", status=2)


def test_equality():
    pairs = [("a", [1]), (("b", 2), None)]
    result = result_of(pairs)
    assert result == result_of(pairs, 1) == pickle.loads(pickle.dumps(result))
    assert result not in (result_of(pairs[:1]), result_of([pairs[0], ("b", None)]), None)
    assert fastmr.Result[str, int].__origin__ is fastmr.Result


def test_a_value_of_none_is_left_out_of_tsv_alone():
    result = result_of([("a", None), (("b", None), None), ("c", [None])])
    for name in ("a.tsv", "a.jsonl"):
        result.save(name)
    assert Path("a.tsv").read_text() == "a\nb\tnull\nc\t[null]\n"
    assert Path("a.jsonl").read_text().startswith('{"key": "a", "value": null}\n')


@given(keys, values.filter(lambda value: value is not None))
def test_the_kernel_spells_pairs_as_python_does(key, value):
    result = result_of([(key, value)])
    (run,) = result._runs()
    text = bytes(result._record_type.lines(run)).decode()
    assert text == f"{_key_cell(key, 'tsv')[0]}\t{_cell(value, 'tsv')[0]}\n"


@given(types.flatmap(lambda values: st.lists(values, min_size=1, max_size=10)))
def test_the_kernel_makes_the_table_that_python_does(column):
    result = result_of([((str(i), i), value) for i, value in enumerate(column)])
    (run,) = result._runs()
    table = plain_table(run, result._record_type)
    table.validate(full=True)
    assert table.equals(table_of_objects(run, result._record_type))
