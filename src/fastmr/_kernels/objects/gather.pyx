"""Gathers a Python mapper's pairs into sorted runs of sections."""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.string cimport memcmp

from ..core.base cimport Bytes, bytes_at, i64, put_varint, u8, u64
from ..core.memory cimport Buffer, append, append_byte, append_varint, contents
from ..runs.piles cimport Pile, Piles
from ..runs.run cimport Record, RunWriter, put_key, put_record
from .encoded cimport ABSENT, AGAIN
from .keys cimport PyUnicode_IS_COMPACT_ASCII, put_ascii, put_ordered, put_simple
from .ordering cimport holds_nan, put_sorted
from .pairs cimport Sink
from .sections cimport Values, take_batch, take_key
from .sums cimport as_addend
from .values cimport put_integer, put_value, skip_value

from fastmr.errors import OWN_FAILURES, KeyFailed

from .ordering import STAGE as SORTING

cdef enum:
    SPLIT_BITS = 20  # cuts a 64-bit total into two numbers that a float holds exactly
    BATCHES_PER_BUDGET = 2  # the values that are decoded at once take this share of the budget


@cython.final
cdef class Combined(Sink):
    """Takes the values that replace those of one key, and makes a section of them."""

    cdef object key
    cdef Buffer section
    cdef size_t last_start  # of the last value that is not a repeat mark
    cdef size_t last_size

    def __cinit__(self):
        self.section = Buffer()

    cdef int begin(self, object key, Bytes encoded_key) except -1:
        self.key = key
        self.section.size = self.last_size = 0
        return append(self.section, encoded_key)

    cdef int put(self, object key, object value) except -1:
        if key != self.key:
            raise ValueError(f"a combiner must keep its key, but it emitted {key!r:.80}")
        cdef size_t start = self.section.size
        put_value(self.section, value)
        cdef size_t size = self.section.size - start
        cdef const u8* data = self.section.data
        if size == self.last_size and not memcmp(data + start, data + self.last_start, size):
            self.section.size = start
            return append_byte(self.section, AGAIN)
        self.last_start, self.last_size = start, size
        return 0


cdef int put_section(RunWriter out, Bytes key, u64 count, Bytes section) except -1:
    """Write a record whose payload is one section."""
    cdef u8 header[10]
    cdef size_t header_size = put_varint(header, section.size) - &header[0]
    put_key(out, key, count, header_size + section.size)
    out.put_payload(bytes_at(header, header_size))
    return out.put_payload(section)


@cython.final
cdef class CombinedPiles(Piles):
    """Writes each key's values as one section, after any combiner has replaced them."""

    cdef object combiner
    cdef str stage
    cdef bint adds
    cdef Combined combined

    def __init__(self, size_t budget, spill, *, u8 repeat_mark, bint adds, combiner, str stage):
        super().__init__(budget, spill, repeat_mark=repeat_mark)
        self.adds, self.combiner, self.stage, self.combined = adds, combiner, stage, Combined()

    cdef int write_pile(self, RunWriter out, Bytes key, u64 count, Pile* pile) except -1:
        cdef Bytes section = bytes_at(self.heap.data + pile.start, pile.size)
        if self.adds or self.combiner is not None and count > 1:
            section = self.combine(key, section, pile.total if self.adds else 0)
        return put_section(out, key, count, section)

    cdef Bytes combine(self, Bytes ordered, Bytes section, i64 total) except *:
        cdef Combined combined = self.combined
        cdef const u8* at = section.data
        cdef Values batch
        skip_value(&at)
        cdef Bytes head = bytes_at(section.data, at - section.data)
        cdef Bytes values = bytes_at(at, section.size - head.size)
        key = take_key(&section.data, ordered) if values.size else None
        combined.begin(key, head)
        if total >> SPLIT_BITS:
            put_integer(combined.section, total - (total & (1 << SPLIT_BITS) - 1))
        if total or not values.size:
            put_integer(combined.section, total & (1 << SPLIT_BITS) - 1)
        while values.size:
            batch = take_batch(&values, &at, self.budget // BATCHES_PER_BUDGET)
            try:
                combined.put_all(self.combiner(key, batch))
            except OWN_FAILURES:
                raise
            except (Exception, SystemExit) as error:
                raise KeyFailed(self.stage, key) from error
            finally:
                batch.expired = True
        return contents(combined.section)


@cython.final
cdef class SortedPiles(Piles):
    """Writes each key's values as sorted sections, each small enough to sort within the budget."""

    cdef Buffer section
    cdef Buffer payload

    def __init__(self, size_t budget, spill):
        super().__init__(budget, spill, repeat_mark=AGAIN)
        self.section, self.payload = Buffer(), Buffer()

    cdef int write_pile(self, RunWriter out, Bytes ordered, u64 count, Pile* pile) except -1:
        cdef const u8* start = self.heap.data + pile.start
        cdef const u8* at = start
        if count == 1:
            return put_section(out, ordered, count, bytes_at(start, pile.size))
        key = take_key(&at, ordered)
        cdef Bytes values = bytes_at(at, start + pile.size - at)
        self.payload.size = 0
        while values.size:
            self.section.size = 0
            append(self.section, bytes_at(start, at - start))
            try:
                put_sorted(self.section, &values, self.budget // BATCHES_PER_BUDGET)
            except Exception as error:
                raise KeyFailed(SORTING, key) from error
            append_varint(self.payload, self.section.size)
            append(self.payload, contents(self.section))
        return put_record(out, Record(ordered, count, contents(self.payload)))


@cython.final
cdef class Gather(Sink):
    """Gathers pairs in `budget` bytes, and calls `spill(write)` to have each run written.

    `values` says what to do with them: "keep", "sort", "drop", or "add" to sum the small integers
    as they come. Before a run is written, `combiner`, named `stage`, may replace a key's values.
    """

    cdef Piles piles
    cdef bint keeps
    cdef bint sorts
    cdef bint adds

    def __init__(self, size_t budget, spill, *, str values, combiner=None, str stage="combiner"):
        self.sorts, self.adds = values == "sort", values == "add"
        self.keeps = self.sorts or values == "keep"
        if self.sorts:
            self.piles = SortedPiles(budget, spill)
        else:
            self.piles = CombinedPiles(
                budget, spill, repeat_mark=AGAIN if self.keeps else 0, adds=self.adds,
                combiner=combiner, stage=stage,
            )

    def flush(self):
        self.piles.flush()

    cdef int put(self, object key, object value) except -1:
        cdef Piles piles = self.piles
        cdef i64 number = 0
        if type(key) is str and PyUnicode_IS_COMPACT_ASCII(key):  # the commonest case
            put_ascii(piles.keys, key)
            append_byte(piles.values, ABSENT)
        elif put_simple(piles.keys, key):
            append_byte(piles.values, ABSENT)
        else:
            put_value(piles.values, put_ordered(piles.keys, key, False))
        cdef size_t head_end = piles.values.size
        if self.sorts and holds_nan(value):
            raise ValueError(f"NaN has no place in an order, so {value!r:.80} cannot be sorted")
        if self.keeps:
            put_value(piles.values, value)
        elif self.adds:
            number = self.add(value)
        return piles.commit(head_end, number)

    cdef inline i64 add(self, object value) except? -1:
        """Return a small integer. Store any other number, and return 0."""
        cdef int overflow
        cdef i64 number
        if type(value) is not int and type(value) is not float:
            value = as_addend(value)
        if isinstance(value, int):
            number = PyLong_AsLongLongAndOverflow(value, &overflow)
            if not overflow and number == <int>number:
                return number
        return put_value(self.piles.values, value)
