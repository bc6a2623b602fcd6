"""Adds up the buckets of a key range, and sorts their keys, a few at a time in the cache.

The buckets of all runs are taken in the order of where they begin. Once there are enough, every
key below the next bucket is among them, so those keys' counts are final. Buckets that reach
further wait for the next round.
"""

cimport cython

from ..core.base cimport (
    Bytes, Span, bytes_at, compare, copy_padded, is_below, prefetch, shared_start, take_varint, u8,
    u64,
)
from ..core.memory cimport Buffer, contents, reserve
from ..core.simd cimport BATCH, Weighted
from ..core.table cimport Entry, Ref, Table, entry_at, first_ref, next_ref
from ..runs.merge cimport Group, Merger
from ..runs.run cimport RunWriter
from ..runs.sort cimport Sorter
from .buckets cimport take_entry

from heapq import heappush, heapreplace

cdef enum:
    ROUND_BYTES = 1 << 17  # of buckets, whose table and sort then fit the second-level cache
    NEW_TO_OLD = 2  # the least ratio of new buckets to those read again, in a round's bytes
    BATCH_BYTES = 1 << 16


cdef inline Bytes after(Bytes prefix, Bytes bound) noexcept nogil:
    """Return what the rest of a key with this prefix is compared with, in place of the bound."""
    if shared_start(prefix, bound) == prefix.size:
        return bytes_at(bound.data + prefix.size, bound.size - prefix.size)
    return bytes_at(ABOVE_ALL, compare(prefix, bound) < 0)  # empty, it is below all


cdef u8 ABOVE_ALL[128]
ABOVE_ALL[0] = 0xFF  # no key holds this byte


@cython.final
cdef class Totals:
    """Leaves out, unsorted, the keys under `min_count` and many that are not among the `top`."""

    cdef u64 min_count
    cdef size_t top  # 0 for all
    cdef list highest  # a heap of the `top` highest counts so far
    cdef Buffer buckets  # the payloads of this round
    cdef size_t n_old  # those first among them, which have had keys taken already
    cdef Bytes low  # keys below this are done with
    cdef Weighted batch
    cdef Buffer text  # of the batch
    cdef Table table
    cdef Sorter sorter
    cdef readonly u64 n_groups  # distinct keys
    cdef readonly u64 n_kept  # those with at least `min_count`

    def __cinit__(self, *, u64 min_count, size_t top):
        self.min_count, self.top, self.highest = min_count, top, []
        self.buckets, self.text, self.table, self.sorter = Buffer(), Buffer(), Table(), Sorter()

    def write_to(self, RunWriter out not None, Merger merger not None, bytes low, bytes high):
        """Write the counts from `low` up to but without `high`, given those bounds' merger."""
        cdef Buffer first = Buffer(low), last = Buffer(b"\xff" if high is None else high)
        cdef Group group
        cdef size_t i, n_bytes_wanted = ROUND_BYTES, n_bytes = 0
        self.low = contents(first)
        with nogil:
            while merger.next_group(&group):
                if n_bytes >= n_bytes_wanted and compare(self.low, group.key) < 0:
                    n_bytes_wanted = NEW_TO_OLD * self.finish_below(group.key, out)
                    n_bytes_wanted, n_bytes = max(n_bytes_wanted, <size_t>ROUND_BYTES), 0
                for i in range(group.n_payloads):
                    (<Bytes*>reserve(self.buckets, sizeof(Bytes)))[0] = group.payloads[i]
                    self.buckets.size += sizeof(Bytes)
                    self.n_old += compare(group.key, self.low) < 0
                    n_bytes += group.payloads[i].size
            self.finish_below(contents(last), out)

    cdef Py_ssize_t finish_below(self, Bytes high, RunWriter out) except -1 nogil:
        """Count, sort and write one round's keys. Return the size of the buckets that wait."""
        cdef Bytes* buckets = <Bytes*>self.buckets.data
        cdef size_t i, n_waiting = 0, n_bytes = 0
        for i in range(self.buckets.size // sizeof(Bytes)):
            if self.count(buckets[i], i < self.n_old, high):
                buckets[n_waiting] = buckets[i]
                n_waiting, n_bytes = n_waiting + 1, n_bytes + buckets[i].size
        self.count_batch()
        self.sorter.sort(self.table, self.least_wanted(), shared_start(self.low, high))
        self.sorter.write_counts(out)
        self.table.forget()
        self.table.rewind()
        self.low, self.n_old, self.buckets.size = high, n_waiting, n_waiting * sizeof(Bytes)
        return n_bytes

    cdef bint count(self, Bytes bucket, bint is_old, Bytes high) except -1 nogil:
        """Count a bucket's keys from `low` up to `high`, and say whether it has any above."""
        cdef const u8* at = bucket.data
        cdef Bytes rest, last = bytes_at(NULL, take_varint(&at))
        last.data, at = at, at + last.size
        cdef Bytes prefix = bytes_at(last.data, take_varint(&at))
        cdef bint reaches_above = compare(last, high) > 0
        cdef Bytes low = after(prefix, self.low)
        high = after(prefix, high)
        cdef const u8* end = bucket.data + bucket.size
        cdef bint is_wanted, has_more = False
        cdef u64 count
        cdef size_t size, n = self.batch.n, n_bytes = self.text.size
        cdef u8* text = reserve(self.text, BATCH_BYTES + prefix.size + bucket.size) - n_bytes
        while at < end:  # no branch here depends on the key, unless it is unusual
            prefetch(at + 1024)
            rest, is_wanted = take_entry(&at, &count), True
            if reaches_above:
                is_wanted = is_below(rest, high)
                has_more |= not is_wanted
            if is_old:
                is_wanted &= not is_below(rest, low)
            size = copy_padded(copy_padded(text + n_bytes, prefix), rest) - text
            self.batch.keys[n], self.batch.weights[n] = Span(n_bytes, size), count
            n, n_bytes = n + is_wanted, n_bytes + (size - n_bytes) * is_wanted
            if n == BATCH or n_bytes > BATCH_BYTES:
                self.batch.n, n, n_bytes = n, 0, 0
                self.count_batch()
        self.batch.n, self.text.size = n, n_bytes
        return has_more

    cdef int count_batch(self) except -1 nogil:
        cdef Ref refs[BATCH]
        self.batch.text = self.text.data
        self.table.count(&self.batch, refs)
        self.batch.n = self.text.size = 0
        return 0

    cdef u64 least_wanted(self) except? 0 nogil:
        """Note the table's keys, and return the lowest count among them that is worth a sort."""
        cdef Ref ref = first_ref(self.table)
        cdef const Entry* entry
        cdef u64 at_start = self.to_beat(), to_beat = at_start
        self.n_groups += self.table.n_entries
        if self.min_count <= 1 and not self.top:
            self.n_kept += self.table.n_entries
            return 0
        for _ in range(self.table.n_entries):
            entry, ref = entry_at(self.table.arena.data, ref), next_ref(self.table, ref)
            self.n_kept += entry.count >= self.min_count
            if self.top and entry.count > to_beat:
                to_beat = self.enter_top(entry.count)
        # A tie with a key of an earlier round is lost, but within this round only the sort tells.
        return max(self.min_count, at_start + 1, to_beat)

    cdef u64 enter_top(self, u64 count) except? 0 with gil:
        (heappush if <size_t>len(self.highest) < self.top else heapreplace)(self.highest, count)
        return self.to_beat()

    cdef u64 to_beat(self) except? 0 with gil:
        return self.highest[0] if self.top and <size_t>len(self.highest) == self.top else 0
