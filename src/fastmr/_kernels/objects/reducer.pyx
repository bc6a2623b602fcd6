"""Drives a reducer over a merge of sections."""

from ..core.base cimport u8
from .encoded cimport take_sized
from ..runs.merge cimport Group, Merger
from .pairs cimport Sink
from .sections cimport Values, take_key

from heapq import merge

from fastmr.errors import OWN_FAILURES, KeyFailed


def reduce(Merger merger not None, function, Sink sink not None, *, bint named, bint sort_values):
    """A named reducer is `function(values, count) -> value`; the user's emits pairs."""
    cdef Group group
    cdef Values values
    cdef const u8* at
    while merger.next_group(&group):
        at = group.payloads.data
        at = take_sized(&at).data
        key = take_key(&at, group.key)
        iterator = values = Values.__new__(Values)
        values.payloads, values.n_payloads = group.payloads, group.n_payloads
        readers = values.sections() if sort_values else (values,)
        if sort_values:  # each section is sorted already
            iterator = merge(*readers) if len(readers) > 1 else readers[0]
        try:
            if named:
                sink.put(key, function(iterator, group.count))
                sink.n_pairs += 1
            else:
                sink.put_all(function(key, iterator))
        except OWN_FAILURES:
            raise
        except (Exception, SystemExit) as error:
            raise KeyFailed("reducer", key) from error
        finally:
            for values in readers:
                values.expired = True
