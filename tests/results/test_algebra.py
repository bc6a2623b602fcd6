"""Counts made from mappings and from other counts."""

import operator
import pickle
import re
from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
from building import counts_of
from helpers import many_words, write
from hypothesis import given
from hypothesis import strategies as st

import fastmr
from fastmr.results import stored

keys = st.text("aAbİé\0", max_size=3)
mappings = st.dictionaries(keys, st.integers(0, 4), max_size=25)
run_lengths = st.integers(1, 9)
OPERATORS = [operator.add, operator.sub, operator.and_, operator.or_]


def assert_holds(counts, expected):
    assert isinstance(counts, fastmr.Counts)
    assert list(counts.items()) == sorted(expected.items())
    assert [counts[key] for key in expected] == list(expected.values())


@given(mappings, mappings, run_lengths, st.sampled_from(OPERATORS))
def test_operators_do_what_a_counters_do(a, b, run_length, apply):
    expected = apply(Counter(a), Counter(b))
    left, right = counts_of(a, run_length), counts_of(b, 10 - run_length)
    for operands in ((left, right), (left, b), (a, right), (Counter(a), right)):
        assert_holds(apply(*operands), expected)


@given(
    mappings,
    run_lengths,
    st.fixed_dictionaries(
        {},
        optional={
            "lower": st.booleans(),
            "stopwords": st.lists(keys),
            "prefix": st.sampled_from("aA"),
            "suffix": st.just("b"),
            "contains": st.just("é"),
            "matching": st.sampled_from(["a|é", re.compile("^..$")]),
            "min_count": st.integers(0, 5),
        },
    ),
)
def test_filter_does_what_word_count_does(mapping, run_length, options):
    tokens = list(Counter(mapping).elements())
    expected = fastmr.word_count(fastmr.texts(["x"]), tokens=lambda _: tokens, workers=0, **options)
    assert_holds(counts_of(mapping, run_length).filter(**options), dict(expected))


@given(mappings, run_lengths, st.none() | st.integers(0, 30))
def test_tasks_rank_as_a_counter_does(mapping, run_length, n):
    expected = (+Counter(dict(sorted(mapping.items())))).most_common(n)
    with patch.object(stored, "FEW_RECORDS", 0):
        assert counts_of(mapping, run_length).most_common(n) == expected


def test_counts_of_a_mapping():
    counts = fastmr.Counts({"b": np.int64(2), "a": 1, "none": 0})
    assert_holds(counts, {"a": 1, "b": 2})
    assert fastmr.Counts(counts) == pickle.loads(pickle.dumps(counts)) == sum([counts])
    assert fastmr.Counts() == {}


@pytest.mark.parametrize(
    ("mapping", "error", "message"),
    [
        ({1: 1}, TypeError, "the key 1 is not a str"),
        ({"a": 1.0}, TypeError, "the count of 'a' is not an int"),
        ({"a": -1}, ValueError, "the count of 'a' is negative"),
        ({"a": 2**62, "b": 2**62}, OverflowError, "64 bits"),
        ({"a": 2**70}, OverflowError, "64 bits"),
        (["a"], TypeError, "mapping|unsupported operand"),
    ],
)
def test_what_is_not_counts_is_refused(mapping, error, message):
    for use in (fastmr.Counts, fastmr.Counts().__or__, lambda other: other - fastmr.Counts()):
        with pytest.raises(error, match=message):
            fastmr.Counts() | use(mapping)


def test_a_sum_that_is_too_large():
    counts = fastmr.Counts({"a": 2**62})
    assert counts | counts == counts
    with pytest.raises(OverflowError):
        counts + counts


def test_a_wrong_filter():
    with pytest.raises(fastmr.Error, match="`stopwords`"):
        fastmr.Counts().filter(stopwords="the")
    with pytest.raises(TypeError, match="tokens"):
        fastmr.Counts().filter(tokens="words")


def test_large_counts_under_a_small_budget():
    texts = [many_words(20_000, 100_000, seed) for seed in (1, 2)]
    a, b = (fastmr.word_count(write("in", text), workers=2, memory="32M") for text in texts)
    left, right = (Counter(text.split()) for text in texts)
    for apply in OPERATORS:
        assert apply(a, b) == apply(left, right)
    assert a.filter(suffix="x", min_count=3) == {
        key: n for key, n in left.items() if key.endswith("x") and n >= 3
    }


def test_load_adds_up_a_list():
    counts = fastmr.Counts({"a": 1, "b": 2})
    counts.save_parts("out", 2)
    counts.save("out/merged.csv")
    counts.save("a.tsv")
    assert fastmr.load(["out", ("out/merged.csv", "*.tsv")]) == {"a": 3, "b": 6}
    with pytest.raises(fastmr.Error, match="empty"):
        fastmr.load([])
