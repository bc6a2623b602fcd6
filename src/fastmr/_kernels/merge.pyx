"""Merges a range of keys from several sorted runs."""

from .base cimport bytes_at, compare
from .memory cimport append, room
from .run cimport Run, RunWriter, advance, put_key


cdef inline bint precedes(const Head* a, const Head* b) noexcept nogil:
    cdef int sign = compare(a.record.key, b.record.key)
    return sign < 0 if sign else a.order < b.order


cdef inline void sift_down(Head** heap, size_t n, size_t at) noexcept nogil:
    cdef Head* head = heap[at]
    cdef size_t child = 2 * at + 1
    while child < n:
        if child + 1 < n:
            child += precedes(heap[child + 1], heap[child])
        if precedes(head, heap[child]):
            break
        heap[at] = heap[child]
        at = child
        child = 2 * at + 1
    heap[at] = head


cdef class Merger:
    """Goes through the keys from `low` up to but without `high`, which is None for no limit."""

    def __init__(self, runs, bytes low=b"", bytes high=None):
        self.runs = list(runs)
        self.memory = Buffer()
        cdef size_t order, n = len(self.runs)
        cdef Head* heads = <Head*>room(self.memory, n * (sizeof(Head) + sizeof(Bytes) + 8))
        self.payloads = <Bytes*>(heads + n)
        self.heap = <Head**>(self.payloads + n)
        for order in range(n):
            heads[order].rest = (<Run?>self.runs[order]).between(low, high)
            heads[order].order = order
            if advance(&heads[order].rest, &heads[order].record):
                self.heap[self.n_heads] = &heads[order]
                self.n_heads += 1
        for order in reversed(range(self.n_heads)):
            sift_down(self.heap, self.n_heads, order)

    cdef bint next_group(self, Group* group) noexcept nogil:
        if not self.n_heads:
            return False
        cdef Head* head = self.heap[0]
        self.n_groups += 1
        group[0] = Group(head.record.key, 0, self.payloads, 0)
        while True:
            group.count += head.record.count
            if head.record.payload.size:
                self.payloads[group.n_payloads] = head.record.payload
                group.n_payloads += 1
            if not advance(&head.rest, &head.record):
                self.n_heads -= 1
                if not self.n_heads:
                    return True
                self.heap[0] = self.heap[self.n_heads]
            sift_down(self.heap, self.n_heads, 0)
            if self.heap[0] == head:  # a run has each key once
                return True
            head = self.heap[0]
            if head.record.key.size != group.key.size or compare(head.record.key, group.key):
                return True

    def write_to(self, RunWriter out not None, u64 min_count=0):
        """Write one record for each key, with its counts added up and its payloads joined."""
        cdef Group group
        cdef size_t i, size
        with nogil:
            while self.next_group(&group):
                if group.count >= min_count:
                    size = 0
                    for i in range(group.n_payloads):
                        size += group.payloads[i].size
                    put_key(out, group.key, group.count, size)
                    for i in range(group.n_payloads):
                        out.put_payload(group.payloads[i])

    def payloads_in(self, size_t block_size):
        """All the payloads end to end, in blocks that are each valid until the next."""
        cdef Buffer block = Buffer()
        cdef Group group
        cdef Bytes rest
        cdef size_t i, size
        while self.next_group(&group):
            for i in range(group.n_payloads):
                rest = group.payloads[i]
                while rest.size:
                    size = min(rest.size, block_size - block.size)
                    append(block, bytes_at(rest.data, size))
                    rest = bytes_at(rest.data + size, rest.size - size)
                    if block.size == block_size:
                        yield block
                        block.size = 0
        yield block
