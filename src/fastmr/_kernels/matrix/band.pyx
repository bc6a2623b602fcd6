"""Holds some neighbouring rows of a matrix, as a task hands them on."""

cimport cython

from ..core.base cimport Bytes, bytes_at, put_varint, take_varint, u8, u32
from ..core.memory cimport append, contents, reserve
from ..core.simd cimport BATCH
from ..runs.run cimport Cursor, Record, Run, RunWriter, advance, put_record
from .columns cimport NO_COLUMN, Columns


@cython.final
cdef class Band:
    """Has the cells that are not 0, row after row, and in the order of their columns.

    Until all the terms are known, a band numbers its own in byte order. The count of each in
    `terms` is the number of rows that have it.
    """

    def __cinit__(self, ends=b"", columns=b"", counts=b"", terms=b""):
        self.ends, self.columns, self.counts = Buffer(ends), Buffer(columns), Buffer(counts)
        self.terms = Buffer(terms)

    def __reduce__(self):
        return Band, self.parts()

    def parts(self):
        return self.ends, self.columns, self.counts, self.terms

    def write(self, RunWriter out not None):
        """Write a record for each part, so that the band can travel as a run."""
        cdef Buffer part
        for part in self.parts():
            put_record(out, Record(bytes_at(part.data, 0), 0, contents(part)))

    @staticmethod
    def read(Run run not None):
        cdef Band band = Band()
        cdef Cursor cursor = run.cursor()
        cdef Record record
        for part in band.parts():
            if advance(&cursor, &record):
                append(part, record.payload)
        return band

    @property
    def n_rows(self):
        return self.ends.size // sizeof(u32)

    @property
    def n_cells(self):
        return self.columns.size // sizeof(u32)

    def arrays(self):
        """Return the ends, the columns and the counts, all as 32-bit numbers."""
        cdef Buffer wide = Buffer()
        cdef u32* out = <u32*>reserve(wide, self.columns.size)
        cdef const u8* counts = self.counts.data
        cdef size_t i
        wide.size = self.columns.size
        with nogil:
            for i in range(wide.size // sizeof(u32)):
                out[i] = take_varint(&counts)
        return self.ends, self.columns, wide

    def renumber(self, Columns final not None):
        """Trade its own columns for the final ones, which are in order too but may be fewer."""
        cdef Buffer numbers = numbers_of(Run(self.terms), final)
        cdef const u32* new_columns = <const u32*>numbers.data
        cdef u32* ends = <u32*>self.ends.data
        cdef u32* columns = <u32*>self.columns.data
        cdef const u8* counts = self.counts.data
        cdef u8* kept_counts = self.counts.data
        cdef u8* after
        cdef size_t row, i, start = 0, n_kept = 0
        cdef u32 column
        with nogil:
            for row in range(self.ends.size // sizeof(u32)):
                for i in range(start, ends[row]):
                    column = columns[n_kept] = new_columns[columns[i]]
                    after = put_varint(kept_counts, take_varint(&counts))
                    kept_counts += (after - kept_counts) * (column != NO_COLUMN)
                    n_kept += column != NO_COLUMN
                start, ends[row] = ends[row], n_kept
        self.columns.size = n_kept * sizeof(u32)
        self.counts.size = kept_counts - self.counts.data
        self.terms = Buffer()


cdef Buffer numbers_of(Run terms, Columns columns):
    """Return the column of each key of a run."""
    cdef Buffer numbers = Buffer()
    cdef u32* out = <u32*>reserve(numbers, terms.n_records * sizeof(u32))
    cdef Bytes batch[BATCH]
    cdef Cursor cursor = terms.cursor()
    cdef Record record
    cdef size_t n
    with nogil:
        while cursor.at != cursor.end:
            n = 0
            while n < BATCH and advance(&cursor, &record):
                batch[n] = record.key
                n += 1
            columns.find(batch, n, out)
            out += n
    return numbers
