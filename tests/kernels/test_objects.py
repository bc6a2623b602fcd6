"""Python keys and values, and the named reducers. These also run under the sanitizers."""

import datetime
import math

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
