"""Calls the user's reducer on each key."""

from cpython.object cimport PyTypeObject

from ..core.base cimport u8
from ..runs.merge cimport Group, Merger
from .encoded cimport take_sized
from .ordering cimport SortedValues
from .pairs cimport Sink
from .sections cimport Values, take_key, values_in

from fastmr.errors import OWN_FAILURES, KeyFailed

cdef enum:
    REPORT_BYTES = 1 << 14  # between reports of progress

# Python's messages name the type of `values`, and should do so in the user's terms.
(<PyTypeObject*>Values).tp_name = (<PyTypeObject*>SortedValues).tp_name = "iterator of values"


def reduce(
    Merger merger not None, function, Sink sink not None, advance, *, bint named, bint sort_values
):
    """Call the reducer on each key, hand what it gives to the sink, and `advance` by bytes read.

    A named reducer is `function(values, count) -> value`, and the user's emits pairs.
    """
    cdef Group group
    cdef Values values
    cdef SortedValues in_order = None
    cdef const u8* at
    cdef bint is_sorted
    cdef size_t i, n_unreported = 0
    while merger.next_group(&group):
        at = group.payloads.data
        at = take_sized(&at).data
        key = take_key(&at, group.key)
        iterator = values = values_in(group.payloads, group.n_payloads)
        is_sorted = sort_values and group.count > 1
        if is_sorted:
            iterator = in_order = SortedValues(key, values.sections())
        try:
            if named:
                sink.put(key, function(iterator, group.count))
                sink.n_pairs += 1
            else:
                sink.put_all(function(key, iterator))
            if is_sorted:
                in_order.finish()
        except OWN_FAILURES:
            raise
        except (Exception, SystemExit) as error:
            raise KeyFailed("reducer", key) from error
        finally:
            values.expired = True  # its memory may go, though the reducer has kept it
            if is_sorted:
                in_order.source = None
        for i in range(group.n_payloads):
            n_unreported += 3 + group.key.size + group.payloads[i].size  # most headers take 3
        if n_unreported >= REPORT_BYTES or merger.n_groups < 64:  # a few keys may be slow ones
            advance(n_unreported)
            n_unreported = 0
    advance(n_unreported)
