"""Takes the pairs that user code emits, and keeps them as a result.

A result's record has the key and the value as encoded values, in its key and its payload.
"""

cimport cython
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE

from ..core.base cimport bytes_at
from ..runs.run cimport Cursor, Record, Run, advance, put_record
from .keys cimport put_ordered, put_simple
from .values cimport put_value, take_value


cdef object misshapen(str what, object thing):
    return TypeError(
        f"expected (key, value) pairs, as in `yield key, value` or `return [(key, value)]`, "
        f"but {what} {thing!r:.80}"
    )


cdef class Sink:
    cdef int put(self, object key, object value) except -1:
        """Take one pair."""

    def extend(self, emitted):
        self.put_all(emitted)

    cdef int put_all(self, object emitted) except -1:
        """Take whatever a mapper, a combiner or a reducer returned."""
        if emitted is None:
            return 0
        if isinstance(emitted, (str, bytes, dict, frozendict)):
            raise misshapen("it returned", emitted)
        try:
            pairs = iter(emitted)
        except TypeError:
            raise misshapen("it returned", emitted) from None
        for pair in pairs:
            if isinstance(pair, list):
                pair = tuple(pair)
            if not isinstance(pair, tuple) or PyTuple_GET_SIZE(pair) != 2:
                raise misshapen("one of them is", pair)
            self.put(<object>PyTuple_GET_ITEM(pair, 0), <object>PyTuple_GET_ITEM(pair, 1))
            self.n_pairs += 1
        return 0


@cython.final
cdef class PairWriter(Sink):
    """Keeps pairs in the order that they come, and calls `spill(run)` for each `run_size` bytes."""

    def __init__(self, size_t run_size, spill):
        self.run_size, self.spill = run_size, spill
        self.out, self.record = RunWriter(), Buffer()

    cdef int put(self, object key, object value) except -1:
        self.record.size = 0
        if type(key) is not str and not put_simple(self.record, key):  # only to check it
            key = put_ordered(self.record, key, False)
        self.record.size = 0
        put_value(self.record, key)
        cdef size_t key_size = self.record.size
        put_value(self.record, value)
        put_record(self.out, Record(
            bytes_at(self.record.data, key_size),
            1,
            bytes_at(self.record.data + key_size, self.record.size - key_size),
        ))
        if self.out.pending.size >= self.run_size:
            self.flush()
        return 0

    cpdef flush(self):
        if self.out.n_records:
            self.spill(self.out.finish())
            self.out = RunWriter()


def pairs(Run run not None):
    cdef Cursor cursor = run.cursor()
    cdef Record record
    while advance(&cursor, &record):
        yield take_value(&record.key.data), take_value(&record.payload.data)
