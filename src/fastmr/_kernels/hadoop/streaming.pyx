"""The lines that Streaming programs print: how they are split, partitioned and sorted."""

cimport cython

from ..core.base cimport Bytes, bytes_at, u32
from ..core.memory cimport (
    Buffer, View, append, append_big_endian, append_byte, append_padded, contents,
)
from ..objects.lines cimport LineCursor, lines_of, take_line
from ..runs.piles cimport Piles
from ..runs.run cimport RunWriter, put_key
from .keyfields cimport KeyFields, find_nth
from .partitioner cimport java_hash, partition_of

from functools import partial

cdef enum:
    LONG_LINE = 1 << 22  # from this size, a line is not copied into the table

cdef struct Pair:
    Bytes key
    Bytes value


@cython.final
cdef class Protocol:
    """Splits lines at their `n_key_fields`-th separator, and puts `joiner` in its place."""

    cdef Buffer separator
    cdef size_t n_key_fields
    cdef Buffer joiner
    cdef readonly size_t n_lines

    def __cinit__(self, *, bytes separator, size_t n_key_fields, bytes joiner):
        self.separator, self.joiner = Buffer(separator), Buffer(joiner)
        self.n_key_fields = n_key_fields

    def rewrite(self, block):
        """Return a block of whole lines as the next stage gets them."""
        cdef View view = View(block)
        cdef LineCursor lines = lines_of(view.data, view.size)
        cdef Buffer out = Buffer()
        cdef Bytes line
        with nogil:
            while take_line(&lines, &line):
                self.put_line(out, self.split(line))
        return out

    cdef inline Pair split(self, Bytes line) noexcept nogil:
        cdef size_t key_size = find_nth(line, contents(self.separator), self.n_key_fields)
        cdef size_t start = min(key_size + self.separator.size, line.size)
        self.n_lines += 1
        return Pair(bytes_at(line.data, key_size), bytes_at(line.data + start, line.size - start))

    cdef inline int put_line(self, Buffer out, Pair pair) except -1 nogil:
        append(out, pair.key)
        append_padded(out, contents(self.joiner))
        append(out, pair.value)
        return append_byte(out, b"\n")


@cython.final
cdef class Shuffle(Piles):
    """Gathers lines under keys that start with their partition, in four bytes.

    With no `partitioner` the whole key is hashed.
    """

    cdef Protocol protocol
    cdef u32 n_parts
    cdef KeyFields partitioner
    cdef KeyFields comparator
    cdef Pair long_line  # while it is being written

    def __init__(
        self, size_t budget, spill, *, Protocol protocol not None, u32 n_parts,
        KeyFields partitioner, KeyFields comparator not None,
    ):
        super().__init__(budget, spill)
        self.protocol, self.n_parts = protocol, n_parts
        self.partitioner, self.comparator = partitioner, comparator

    def feed(self, block, *, partition=None):
        """Add a block of whole lines. With a `partition`, they all go to that one."""
        cdef View view = View(block)
        cdef LineCursor lines = lines_of(view.data, view.size)
        cdef int fixed = -1 if partition is None else partition
        cdef Bytes line
        cdef Pair pair
        cdef size_t start
        with nogil:
            while take_line(&lines, &line):
                pair = self.protocol.split(line)
                if line.size >= LONG_LINE:
                    with gil:
                        self.flush()  # so that the lines of one key stay in order
                        self.long_line = pair
                        self.spill(partial(self._write_long_line, fixed))
                else:
                    start = self.values.size
                    self.protocol.put_line(self.values, pair)
                    self.put_sort_key(self.keys, pair.key, fixed)
                    self.commit(start, 0)

    def _write_long_line(self, int fixed, RunWriter out not None):
        """Write a run of one line, straight from its block."""
        cdef Pair pair = self.long_line
        cdef Bytes joiner = contents(self.protocol.joiner)
        cdef Buffer sort_key = Buffer()
        self.put_sort_key(sort_key, pair.key, fixed)
        put_key(out, contents(sort_key), 1, pair.key.size + joiner.size + pair.value.size + 1)
        out.put_payload(pair.key)
        out.put_payload(joiner)
        out.put_payload(pair.value)
        out.put_payload(bytes_at(b"\n", 1))

    cdef inline int put_sort_key(self, Buffer out, Bytes key, int fixed) except -1 nogil:
        """Append the partition, which is `fixed` unless that is -1, and the comparator's bytes."""
        append_big_endian(out, self.partition(key) if fixed < 0 else fixed, 4)
        return self.comparator.put_sort_key(out, key)

    cdef inline int partition(self, Bytes key) except -1 nogil:
        if self.n_parts == 1:
            return 0
        if self.partitioner is None:
            return partition_of(java_hash(key, 1), self.n_parts)
        return partition_of(self.partitioner.hash(key), self.n_parts)
