"""The named reducers, each with a combiner that changes nothing in its result.

A combiner is `(key, values) -> pairs`, and a reducer is `(values, count) -> value`.
"""

from itertools import chain
from math import fsum, isfinite

cdef enum:
    AT_A_TIME = 1 << 16


cdef list exact_floats(list floats):
    """A few floats with exactly the same sum."""
    cdef list parts = []
    while True:
        part = fsum(chain(floats, [-part for part in parts]))
        if not isfinite(part):
            return [part]
        if not part:
            return parts or [part]
        parts.append(part)


cdef list exact_integers(total):
    """Integers with this sum, each of which a float holds exactly."""
    cdef list parts = [int(float(total))]
    while total != parts[len(parts) - 1]:
        total -= parts[len(parts) - 1]
        parts.append(int(float(total)))
    return parts


cdef list fold_numbers(values):
    """Fewer numbers, of which both `sum` and `fsum` give what they would give of these."""
    cdef list floats = [], others = []
    total = 0
    for value in values:
        if isinstance(value, float):
            floats.append(value)
            if len(floats) >= AT_A_TIME:
                floats = exact_floats(floats)
        elif isinstance(value, int) and value.bit_length() < 900 and float(value) == value:
            total += value
        else:
            others.append(value)
    if total or not (floats or others):
        others += exact_integers(total)
    return others + exact_floats(floats) if floats else others


def combine_sum(key, values):
    return [(key, number) for number in fold_numbers(values)]


def reduce_sum(values, count):
    cdef list numbers = fold_numbers(values) if count > AT_A_TIME else list(values)
    for number in numbers:
        if isinstance(number, float):
            return fsum(numbers)
    return sum(numbers)


cdef list extremes(choose, key, values):
    """NaN is chosen only if it comes first, so one that might be first has to be kept."""
    first = next(values)
    if first == first:
        return [(key, choose(chain((first,), values)))]
    rest = [value for value in values if value == value]
    return [(key, first), (key, choose(rest))] if rest else [(key, first)]


def combine_min(key, values):
    return extremes(min, key, values)


def combine_max(key, values):
    return extremes(max, key, values)


def sort_values(key, values):
    return [(key, value) for value in sorted(values)]


# What becomes of the values as they are emitted, the combiner, and the reducer.
REDUCERS = {
    "sum": ("add", combine_sum, reduce_sum),
    "mean": ("add", combine_sum, lambda values, count: reduce_sum(values, count) / count),
    "count": ("drop", None, lambda values, count: count),
    "min": ("keep", combine_min, lambda values, count: min(values)),
    "max": ("keep", combine_max, lambda values, count: max(values)),
    "list": ("keep", None, lambda values, count: list(values)),
}
