"""The named reducers, each with a combiner that changes nothing in its result.

A combiner is `(key, values) -> pairs`, and a reducer is `(values, count) -> value`.
"""

from cpython.object cimport Py_GT, Py_LT, PyObject_RichCompareBool

from .sections cimport Values

from collections import namedtuple
from functools import partial

from .sums import combine_sum, reduce_mean, reduce_sum


def combine_extreme(int beats, key, values):
    """Drop each value that a neighbour makes needless. `beats` is Py_LT for min, or Py_GT.

    In a total order one value is left. Neighbours that have no order, such as two sets, are both
    kept, since which of them wins depends on the values that came before them.
    """
    best = next(values)
    for value in values:
        try:
            if PyObject_RichCompareBool(value, best, beats):
                best = value
                continue
            if PyObject_RichCompareBool(best, value, beats) or value == best:
                continue
        except (TypeError, ValueError, ArithmeticError):
            pass  # the reducer decides whether it matters
        if not (isinstance(value, float) and value != value and isinstance(best, (int, float))):
            yield key, best
            best = value
    yield key, best


def reduce_extreme(int beats, Values values not None, count):
    """Return what `min` or `max` would, but fail only if a value cannot be compared with that.

    Which of the losers meet each other depends on how the input was split.
    """
    cdef Values again = values.copy()
    cdef bint has_failed = False
    cdef size_t position = 0, winner = 0
    best = next(values)
    for value in values:
        position += 1
        try:
            if PyObject_RichCompareBool(value, best, beats):
                winner, best = position, value
        except (TypeError, ValueError, ArithmeticError):
            has_failed = True
    if has_failed:
        for position, value in enumerate(again):
            if position != winner:
                PyObject_RichCompareBool(value, best, beats)
    return best


# `values` says what becomes of them as they are emitted, as for Gather.
NamedReducer = namedtuple("NamedReducer", ["values", "combine", "reduce"])

REDUCERS = {
    "sum": NamedReducer("add", combine_sum, reduce_sum),
    "mean": NamedReducer("add", combine_sum, reduce_mean),
    "count": NamedReducer("drop", None, lambda values, count: count),
    "min": NamedReducer("keep", partial(combine_extreme, Py_LT), partial(reduce_extreme, Py_LT)),
    "max": NamedReducer("keep", partial(combine_extreme, Py_GT), partial(reduce_extreme, Py_GT)),
    "list": NamedReducer("keep", None, lambda values, count: list(values)),
}
