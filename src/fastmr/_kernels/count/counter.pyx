"""The counting loop: check a slice of text, scan it, and tally its keys."""

cimport cython

from ..core.base cimport PADDING, Bytes, Spans, bytes_at, u64
from ..core.memory cimport Buffer, View, append, contents
from ..core.simd cimport take_batch
from ..core.table cimport Entries
from ..records.cells cimport Cells, text_of
from ..runs.run cimport RunWriter
from ..scan.filters cimport KeyFilter
from ..scan.scanners cimport LineScanner, Scanner, take_records
from .buckets cimport Dealer
from .tally cimport Tally

from functools import partial

from fastmr.errors import LineFault

cdef enum:
    SLICE = 1 << 13  # small enough that each pass finds it in the first-level cache


@cython.final
cdef class Counter:
    """Counts blocks of text in `budget` bytes, and calls `spill(write)` for each run of buckets."""

    cdef Scanner scanner
    cdef KeyFilter key_filter
    cdef object spill
    cdef Tally tally
    cdef Dealer dealer
    cdef Buffer padded
    cdef Buffer records
    cdef readonly u64 n_records
    cdef readonly size_t position  # in the last block, of the slice that it stopped at

    def __cinit__(self, Scanner scanner not None, KeyFilter key_filter, size_t budget, spill):
        self.scanner, self.key_filter, self.spill = scanner, key_filter, spill
        self.tally = Tally(budget if key_filter is None else budget * 2 // 3)  # it copies entries
        self.dealer, self.padded, self.records = Dealer(), Buffer(), Buffer()

    def feed(self, block):
        """Count lines that end at a cut. If they are not UTF-8, stop early and return False."""
        cdef View view = View(block)
        cdef Bytes text_slice, text = bytes_at(view.data, view.size)
        # A long line comes as a view of a padded bytearray, which saves a copy of it here.
        cdef bint has_owner = type(getattr(block, "obj", None)) is bytearray
        cdef View owner = View(block.obj) if has_owner else view
        cdef size_t end, n_readable = owner.data + owner.size - text.data
        cdef Py_ssize_t n_lines
        self.position = 0
        with nogil:
            while self.position < text.size:
                end = self.scanner.cuts.first_from(text, self.position + SLICE)
                text_slice = bytes_at(text.data + self.position, end - self.position)
                if end + PADDING > n_readable:  # what follows the block may not be mapped
                    self.padded.size = 0
                    append(self.padded, text_slice)
                    text_slice = contents(self.padded)
                n_lines = self.scanner.loops.validate_and_count_lines(text_slice)
                if n_lines < 0:
                    break
                self.scanner.start(text_slice)
                self.count()
                self.n_records += n_lines
                self.position = end
        return self.position == text.size

    def feed_cells(self, Cells cells not None, *, bint by_item):
        """Count each cell as a record, or else each item. A fault is given its row as its line."""
        cdef Spans records = cells.spans(self.records, by_item)
        self.n_records += records.n
        try:
            with nogil:
                while records.n:
                    self.scanner.start_records(take_records(&records, SLICE))
                    self.count()
        except LineFault as fault:
            fault.line = cells.row_at((<LineScanner?>self.scanner).record_start - text_of(cells))
            raise

    def finish(self):
        """Spill all that has not been spilled yet."""
        self.spill(partial(self.write_run, True))

    def write_run(self, bint is_last, RunWriter out not None):
        cdef Entries entries = self.tally.entries(is_last)
        if self.key_filter is not None:
            entries = self.key_filter.refine(entries)
        with nogil:
            self.dealer.write_run(entries, out)
        entries.rewind()

    cdef inline int count(self) except -1 nogil:
        """Tally the keys of whatever the scanner has begun on."""
        cdef Spans keys
        while self.scanner.next_keys(&keys):
            while keys.n:
                if self.tally.add(take_batch(&keys)):
                    with gil:
                        self.spill(partial(self.write_run, False))
        return 0
