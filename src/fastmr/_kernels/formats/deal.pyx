"""Deals a result's records among its part files, as a run for each."""

cimport cython
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS

from ..core.base cimport Bytes, bytes_at, equal, u32, u64
from ..core.memory cimport Buffer, View, contents, reserve
from ..hadoop.partitioner cimport java_hash, partition_of
from ..runs.prefix cimport enters_group, set_to_group
from ..runs.run cimport Cursor, Record, Run, RunWriter, advance, put_record
from .spelling cimport key_cell


@cython.final
cdef class Parts:
    """The runs that are being dealt to. Each is made when it gets its first record."""

    cdef list writers
    cdef PyObject** slots
    cdef size_t expected_size  # of a run

    def __cinit__(self, n_parts, size_t size):
        self.expected_size = size
        self.writers = [None] * n_parts
        self.slots = PySequence_Fast_ITEMS(self.writers)

    cdef inline int put(self, size_t part, Record record) except -1 nogil:
        if self.slots[part] == <PyObject*>None:
            with gil:
                self.writers[part] = RunWriter()
            reserve((<RunWriter>self.slots[part]).pending, self.expected_size)
        return put_record(<RunWriter>self.slots[part], record)

    cdef dict finish(self):
        return {part: out.finish() for part, out in enumerate(self.writers) if out is not None}


def by_hash(Run run not None, *, u32 n_parts, bint is_grouped, describe, folders, n_folders):
    """Deal by Hadoop's hash of each group, or else of each key as TSV has it.

    `describe` is as for a Renderer. Unless `folders` is empty, it has a 32-bit number for each
    record, and every folder has `n_parts` parts of its own.
    """
    cdef Parts parts = Parts(n_parts * n_folders, run.size * 9 // 8 // (n_parts * n_folders))
    cdef View view = View(folders)
    cdef const u32* folder = <const u32*>view.data
    cdef bint holds_pairs = describe is not None
    cdef Buffer text = Buffer()
    cdef Bytes prefix = bytes_at(NULL, 0)
    cdef Cursor cursor = run.cursor()
    cdef Record record
    cdef size_t part = 0, i = 0
    while holds_pairs and advance(&cursor, &record):
        if n_parts > 1:
            part = hashed(key_cell(text, record, True, describe).bytes, n_parts)
        parts.put(part + (n_parts * folder[i] if view.size else 0), record)
        i += 1
    with nogil:
        while advance(&cursor, &record):
            if not is_grouped:
                part = hashed(record.key, n_parts)
            elif enters_group(record.key, &prefix):
                set_to_group(text, prefix)
                part = hashed(contents(text), n_parts)
            parts.put(part + (n_parts * folder[i] if view.size else 0), record)
            i += 1
    return parts.finish()


cdef inline u32 hashed(Bytes text, u32 n_parts) noexcept nogil:
    return partition_of(java_hash(text, 1), n_parts)


def by_range(Run run not None, *, list ends, bint is_grouped, u64 start, u64 n_carried):
    """Deal records in order, but keep together those of one group, or else of one key.

    `ends` has the number in the whole result at which each part ends, and `start` that of this
    run's first record. Its group or key began `n_carried` records earlier.
    """
    cdef Parts parts = Parts(len(ends), run.size // len(ends))
    cdef Bytes last = bytes_at(NULL, 0)
    cdef Cursor cursor = run.cursor()
    cdef Record record
    cdef size_t part = 0
    cdef u64 end = ends[0], number = start
    cdef bint begins
    with nogil:
        while advance(&cursor, &record):
            if is_grouped:
                begins = enters_group(record.key, &last)
            else:
                begins, last = number == start or not equal(record.key, last), record.key
            while begins and number - n_carried >= end:
                part += 1
                with gil:
                    end = ends[part]
            parts.put(part, record)
            number, n_carried = number + 1, 0
    return parts.finish()
