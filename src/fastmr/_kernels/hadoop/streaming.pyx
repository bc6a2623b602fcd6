"""The lines that Streaming programs print: how they are split, partitioned and sorted."""

cimport cython

from ..core.base cimport Bytes, Spans, bytes_at, span_bytes, u32
from ..core.memory cimport Buffer, append_big_endian, append_byte, append_padded, contents
from ..runs.groups cimport Groups
from ..scan.scanners cimport Lines
from .keyfields cimport KeyFields, find_nth
from .partitioner cimport java_hash, partition_of


@cython.final
cdef class Protocol:
    """A line's key ends at its `n_fields`-th separator. It is passed on with `joiner` there."""

    cdef Buffer separator
    cdef size_t n_fields
    cdef Buffer joiner
    cdef Lines lines
    cdef readonly size_t n_lines

    def __cinit__(self, bytes separator, size_t n_fields, bytes joiner):
        self.separator, self.n_fields, self.joiner = Buffer(separator), n_fields, Buffer(joiner)
        self.lines = Lines()

    def rewrite(self, block):
        """A block of whole lines, as the next stage gets them."""
        cdef Spans lines = self.lines.split(block)
        cdef Buffer out = Buffer()
        cdef size_t i
        with nogil:
            for i in range(lines.n):
                self.put_line(out, span_bytes(lines.text, lines.items[i]))
        return out

    cdef inline Py_ssize_t put_line(self, Buffer out, Bytes line) except -1 nogil:
        """Returns the size of the key."""
        cdef size_t key_size = find_nth(line, contents(self.separator), self.n_fields)
        cdef size_t value_start = min(key_size + self.separator.size, line.size)
        append_padded(out, bytes_at(line.data, key_size))
        append_padded(out, contents(self.joiner))
        append_padded(out, bytes_at(line.data + value_start, line.size - value_start))
        append_byte(out, b"\n")
        self.n_lines += 1
        return key_size


@cython.final
cdef class Shuffle(Groups):
    """Gathers lines under keys that start with their partition, in four bytes.

    With no `partitioner` the whole key is hashed. `only`, unless it is -1, takes every line.
    """

    cdef Protocol protocol
    cdef u32 n_parts
    cdef KeyFields partitioner
    cdef KeyFields comparator

    def __init__(
        self, size_t budget, spill, Protocol protocol not None, u32 n_parts,
        KeyFields partitioner, KeyFields comparator not None,
    ):
        super().__init__(budget, spill)
        self.protocol, self.n_parts = protocol, n_parts
        self.partitioner, self.comparator = partitioner, comparator

    def feed(self, block, int only=-1):
        cdef Spans lines = self.protocol.lines.split(block)
        cdef Bytes key
        cdef size_t i, start
        with nogil:
            for i in range(lines.n):
                key = span_bytes(lines.text, lines.items[i])
                start = self.values.size
                key.size = self.protocol.put_line(self.values, key)
                append_big_endian(self.keys, self.partition(key) if only < 0 else only, 4)
                self.comparator.put_sort_key(self.keys, key)
                self.commit(start, 0)

    cdef inline int partition(self, Bytes key) except -1 nogil:
        if self.n_parts == 1:
            return 0
        if self.partitioner is None:
            return partition_of(java_hash(key, 1), self.n_parts)
        return partition_of(self.partitioner.hash(key), self.n_parts)
