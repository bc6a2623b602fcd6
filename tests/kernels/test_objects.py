"""Python keys and values, and the named reducers. These also run under the sanitizers."""

import datetime
import math
import pickle
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import reference
from helpers import write
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr

zones = st.integers(-600, 600).map(
    lambda minutes: datetime.timezone(datetime.timedelta(minutes=minutes))
)
edges = st.builds(
    int.__add__,
    st.sampled_from([2**53, -(2**53), 2**64, 10**400, -(10**400)]),
    st.integers(-300, 300),
)
reals = (
    st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | edges
    | st.sampled_from([2.0**53, 1.0, -0.0])
)
strings = st.text(st.sampled_from("a\0\1é\ud800\uffff😀"), max_size=4)
COMPARABLE = [
    reals, strings, st.binary(max_size=3), st.dates(), st.datetimes(), st.times(), st.timedeltas(),
    st.datetimes(timezones=zones), st.times(timezones=zones), st.tuples(strings, reals),
    st.lists(strings, max_size=3).map(tuple),
    st.tuples(st.lists(reals, max_size=2).map(tuple), st.binary(max_size=2)),
]  # fmt: skip
values = st.recursive(
    st.none() | reals | strings | st.binary(max_size=3) | st.dates() | st.just("a long value"),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(strings, inner, max_size=2)
    ),
    max_leaves=6,
)


def over(items, mapper, reducer, chunk_size, **options):
    """A job with one record for each item."""
    path = write("input.txt", "".join(f"{i}\n" for i in range(len(items))))
    return list(
        fastmr.map_reduce(
            path,
            lambda i: mapper(items[int(i)]),
            reducer,
            workers=0,
            chunk_size=chunk_size,
            **options,
        )
    )


@settings(max_examples=settings().max_examples * 3)
@given(
    st.sampled_from(COMPARABLE).flatmap(lambda keys: st.lists(st.tuples(keys, values))),
    st.integers(1, 30),
)
def test_keys_group_and_sort_as_in_python(pairs, chunk_size):
    expected = reference.map_reduce(
        pairs, lambda pair: [pair], lambda key, values: [(key, list(values))]
    )
    assert repr(over(pairs, lambda pair: [pair], "list", chunk_size)) == repr(expected)


@given(st.lists(st.one_of(st.none(), *COMPARABLE)), st.integers(1, 30))
def test_keys_of_mixed_types_have_one_order(keys, chunk_size):
    found = over(keys, lambda key: [(key, 1)], "count", chunk_size)
    assert dict(found) == {key: keys.count(key) for key in keys}
    assert found == over(keys[::-1], lambda key: [(key, 1)], "count", 1000)


def exact_sum(numbers):
    return math.fsum(numbers) if any(isinstance(n, float) for n in numbers) else sum(numbers)


NAMED = {
    "sum": exact_sum, "mean": lambda numbers: exact_sum(numbers) / len(numbers),
    "count": len, "min": min, "max": max, "list": list,
}  # fmt: skip
addends = (
    st.integers(-(2**70), 2**70)
    | st.integers(-(2**31), 2**31)
    | st.floats(-1e300, 1e300)
    | st.booleans()
)


@settings(max_examples=settings().max_examples * 3)
@given(
    st.lists(st.tuples(st.integers(0, 2), addends)),
    st.sampled_from(list(NAMED)),
    st.integers(1, 30),
)
def test_named_reducers(pairs, name, chunk_size):
    expected = reference.map_reduce(
        pairs, lambda pair: [pair], lambda key, values: [(key, NAMED[name](list(values)))]
    )
    found = over(pairs, lambda pair: [pair], name, chunk_size)
    assert found == expected
    assert [type(value) for _, value in found] == [type(value) for _, value in expected]


@given(st.lists(st.tuples(st.integers(0, 2), reals)), st.integers(1, 30))
def test_sorted_values(pairs, chunk_size):
    expected = reference.map_reduce(
        pairs, lambda pair: [pair], lambda key, values: [(key, sorted(values))]
    )
    found = over(
        pairs,
        lambda pair: [pair],
        lambda key, values: [(key, list(values))],
        chunk_size,
        sort_values=True,
    )
    assert repr(found) == repr(expected)


@given(
    st.lists(st.lists(st.sampled_from(["a", "\0", "b" * 5, "c" * 31, "d" * 48_000]), max_size=4)),
    st.integers(1, 40),
)
def test_merging_keys_that_share_their_starts(keys, chunk_size):
    keys = ["".join(parts) for parts in keys]
    found = over(list(enumerate(keys)), lambda pair: [pair[::-1]], "list", chunk_size)
    assert found == [(key, [i for i, k in enumerate(keys) if k == key]) for key in sorted({*keys})]


def outcome(values, reducer, chunk_size, **options):
    """Return the text of what one key's values are reduced to, or the type of the error."""
    try:
        ((_, value),) = over(values, lambda value: [("k", value)], reducer, chunk_size, **options)
    except fastmr.JobError as error:
        return type(error.__cause__)
    return repr(value)


THIRD = Decimal(1) / 3
AWKWARD_ADDENDS = [
    1, -1000, 2**53 + 1, -(10**400), 0.1, -0.0, 1e308, -1e308, 5e-324, math.inf, -math.inf,
    math.nan, THIRD, Decimal("1e30"), Decimal("-0"), Decimal("inf"), Decimal("-inf"),
    Decimal("nan"), Fraction(1, 3), Fraction(-1, 3), 0.1j, 1e308j, complex(1e16, -1e308),
]  # fmt: skip
few_addends = st.lists(st.sampled_from(AWKWARD_ADDENDS), min_size=1, max_size=4).flatmap(
    lambda some: st.lists(st.sampled_from(some), min_size=1)
)


@settings(max_examples=settings().max_examples * 3)
@given(few_addends, st.sampled_from(["sum", "mean"]), st.integers(1, 9))
def test_a_sum_depends_on_neither_chunks_nor_order(numbers, name, chunk_size):
    assert outcome(numbers, name, chunk_size) == outcome(numbers[::-1], name, 1000)


@pytest.mark.parametrize("chunk_size", [1, 4, 1000])
@pytest.mark.parametrize(
    ("name", "numbers", "expected"),
    [
        ("sum", [1, THIRD, 1000, THIRD, -1000, 1], "Decimal('2.6666666666666666666666666666')"),
        ("sum", [-1e308, 0.0, 1e308, 1e308], "1e+308"),
        ("sum", [1e308, 1e308, -1e308], "1e+308"),
        ("sum", [1e308, 1e308], OverflowError),
        ("sum", [1e16j, 1 + 1j, -1e16j], "(1+1j)"),
        ("sum", [Fraction(1, 3), 1, Fraction(1, 6)], "Fraction(3, 2)"),
        ("sum", [Fraction(1, 3), THIRD], TypeError),
        ("sum", [Decimal("1e999999999999"), 1], OverflowError),
        ("mean", [1e308, 1e308], "1e+308"),
        ("mean", [Decimal("1.50"), Decimal("2.50")], "Decimal('2.00')"),
        ("max", [(1, {}), (1, {1: 1}), (2, {})], "(2, {})"),
        ("max", [1, "a", 2], TypeError),
    ],
)
def test_awkward_values(name, numbers, expected, chunk_size):
    assert outcome(numbers, name, chunk_size) == expected


nan_or_small = st.sampled_from(["nan", "0", "1", "2"]).map(float)
sets = st.frozensets(st.integers(0, 2))
PARTLY_ORDERED = [nan_or_small, st.tuples(nan_or_small, nan_or_small), sets, st.tuples(sets, sets)]
clashing = st.tuples(st.integers(0, 2), st.sampled_from([0, 1, "a", None]))


def lists_of(*elements):
    return st.one_of(st.lists(element, min_size=1) for element in elements)


@given(lists_of(*PARTLY_ORDERED), st.sampled_from([min, max]), st.integers(1, 9))
def test_extremes_of_partly_ordered_values_are_pythons(values, choose, chunk_size):
    copies = [pickle.loads(pickle.dumps(value)) for value in values]  # no NaN is another's self
    assert outcome(values, choose.__name__, chunk_size) == repr(choose(copies))


@given(lists_of(clashing), st.sampled_from(["min", "max"]), st.integers(1, 9))
def test_extremes_fail_whatever_the_chunks_or_not_at_all(values, name, chunk_size):
    assert outcome(values, name, chunk_size) == outcome(values, name, 1000)


@given(lists_of(sets, clashing), st.integers(1, 9))
def test_values_with_no_single_order_are_never_sorted(values, chunk_size):
    try:
        is_chain = all(a == b or a < b or b < a for a in values for b in values)
        expected = repr(sorted(values)[0]) if is_chain else ValueError
    except TypeError:
        expected = TypeError
    found = outcome(values, lambda key, rest: [(key, next(rest))], chunk_size, sort_values=True)
    assert found == expected


def test_values_that_define_only_less_than_are_sorted_stably():
    class Ranked:
        def __init__(self, n):
            self.n = n

        def __lt__(self, other):
            return self.n % 3 < other.n % 3

    for chunk_size in (1, 7, 1000):
        ((_, found),) = over(
            range(20), lambda n: [(0, Ranked(n))], "list", chunk_size, sort_values=True
        )
        assert [value.n for value in found] == sorted(range(20), key=lambda n: n % 3)


def groups(*keys):
    """Return the positions of the keys, as they are grouped and ordered."""
    return [found for _, found in over(list(enumerate(keys)), lambda p: [p[::-1]], "list", 1)]


def test_numpy_times_group_whatever_their_units():
    noon = np.datetime64("2020-01-01T12")
    same = [noon.astype(f"M8[{unit}]") for unit in ("ns", "h", "s", "us", "25ns")]
    later = noon + np.timedelta64(1, "ns")
    assert groups(later, *same, noon.item(), pd.Timestamp(later)) == [[1, 2, 3, 4, 5, 6], [0, 7]]
    assert groups(np.datetime64(5, "ns"), 5, np.datetime64(5000, "ps")) == [[1], [0, 2]]
    assert groups(np.datetime64("20000"), np.datetime64("20000-01-01T00:00:00")) == [[0, 1]]
    spans = [(1, "s"), (10**9, "ns"), (1, "Y"), (12, "M"), (1, "ns"), (10**9, "as")]
    assert groups(*[(np.timedelta64(*span),) for span in spans]) == [[4, 5], [0, 1], [2, 3]]


def test_datetimes_that_differ_in_fold_group_as_in_python():
    twice = datetime.datetime(2021, 11, 7, 1, 30, tzinfo=ZoneInfo("America/New_York"))
    again = twice.replace(fold=1)
    assert groups(twice, again, twice.astimezone(datetime.UTC)) == [[2], [0, 1]]
    assert groups(pd.Timestamp(twice), pd.Timestamp(again)) == [[0], [1]]


def keep_all(key, values):
    return [(key, value) for value in values]


@pytest.mark.parametrize(
    ("reducer", "options", "expected"),
    [
        ("list", {}, list),
        ("list", {"sort_values": True}, sorted),
        ("max", {}, max),
        (lambda key, values: [(key, list(values))], {"combiner": keep_all}, list),
    ],
)
def test_tables_that_grow_and_spill(reducer, options, expected, temp_dir):
    def pairs_of(n):
        yield n, f"{n:0500}"
        yield from [(-1, f"{n * 7919 % 1000:0400}")] * 3

    def mapper(n):
        if n == n_records - 1:
            fastmr.context().count("spills", sum(path.is_file() for path in temp_dir.rglob("*")))
        return pairs_of(n)

    n_records = 40_000
    result = fastmr.map_reduce(
        write("a", "".join(f"{n}\n" for n in range(n_records))), lambda n: mapper(int(n)), reducer,
        workers=0, memory="32M", chunk_size="1M", temp_dir=temp_dir, **options,
    )  # fmt: skip
    assert result.counters["spills"]
    assert list(result) == reference.map_reduce(
        range(n_records), pairs_of, lambda key, values: [(key, expected(values))]
    )
