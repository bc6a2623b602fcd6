"""The counting loop: check a slice of text, scan it, and tally its keys."""

cimport cython

from ..core.base cimport PADDING, Bytes, Span, Spans, bytes_at, u64
from ..core.memory cimport Buffer, View, append, contents
from ..core.simd cimport take_batch
from ..core.table cimport Entries
from ..records.cells cimport Cells, items_of, n_items, n_rows, text_of
from ..records.labels cimport Labels
from ..runs.run cimport RunWriter
from ..scan.filters cimport KeyFilter
from ..scan.scanners cimport LineScanner, Scanner, take_records
from .batcher cimport Batcher
from .buckets cimport Dealer
from .tally cimport Tally

from functools import partial

from fastmr.errors import LineFault

cdef enum:
    SLICE = 1 << 13  # small enough that each pass finds it in the first-level cache


@cython.final
cdef class Counter:
    """Counts blocks of text in `budget` bytes, and calls `spill(write)` for each run of buckets.

    Keys go straight from the scanner to the tally, unless there is a batcher.
    """

    cdef Scanner scanner
    cdef KeyFilter key_filter
    cdef object spill
    cdef Batcher batcher
    cdef Tally tally
    cdef Dealer dealer
    cdef Buffer padded
    cdef Buffer records
    cdef readonly u64 n_records
    cdef readonly size_t position  # in the last block, of the slice that it stopped at

    def __cinit__(
        self, Scanner scanner not None, KeyFilter key_filter, size_t budget, spill,
        Batcher batcher=None,
    ):
        self.batcher = batcher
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

    def feed_cells(self, Cells cells not None, Labels groups, Labels weights):
        """Count each cell as a record. A fault is given its row as its line."""
        cdef Spans records = cells.spans(self.records)
        cdef bint goes_by_cell = self.batcher is not None and (
            self.batcher.seen is not None or groups is not None or weights is not None
        )
        cdef size_t row
        self.n_records += records.n
        try:
            with nogil:
                for row in range(n_rows(cells) if goes_by_cell else 0):
                    if items_of(cells, row).n:
                        self.batcher.enter_record(row, groups, weights)
                        self.scanner.start_records(take_records(&records, 0))
                        self.count()
                while records.n:
                    self.scanner.start_records(take_records(&records, SLICE))
                    self.count()
        except LineFault as fault:
            fault.line = cells.row_at((<LineScanner?>self.scanner).record_start - text_of(cells))
            raise

    def feed_keys(self, Cells cells not None, Cells keys not None, Labels groups, Labels weights):
        """Count each item of `cells` as a record. Its row of `keys` has the key that it gave."""
        cdef size_t row
        cdef Spans found = Spans(text_of(keys), <const Span*>keys.items.data, n_items(keys))
        self.n_records += n_items(cells)
        with nogil:
            if self.batcher is None:
                self.count_keys(&found)
            for row in range(0 if self.batcher is None else n_rows(keys)):
                found = items_of(keys, row)
                if found.n:
                    self.batcher.enter_record(row, groups, weights)
                    self.count_keys(&found)

    def finish(self):
        """Spill all that has not been spilled yet."""
        if self.batcher is not None:
            self.batcher.empty_into(self.tally)
        self.spill(partial(self.write_run, True))

    def write_run(self, bint is_last, RunWriter out not None):
        cdef Entries entries = self.tally.entries(is_last)
        if self.key_filter is not None:
            is_grouped = self.batcher is not None and self.batcher.is_grouped
            entries = self.key_filter.refine(entries, is_grouped)
        with nogil:
            self.dealer.write_run(entries, out)
        entries.rewind()

    cdef inline int count(self) except -1 nogil:
        """Tally the keys of whatever the scanner has begun on."""
        cdef Spans keys
        while self.scanner.next_keys(&keys):
            self.count_keys(&keys)
        return 0

    cdef inline int count_keys(self, Spans* keys) except -1 nogil:
        if self.batcher is not None and self.batcher.seen is not None:
            self.batcher.seen.drop_repeats(keys)
        while keys.n:
            if self.batcher is None:
                self.spill_if(self.tally.add(take_batch(keys)))
            elif self.batcher.take(keys):
                self.spill_if(self.batcher.empty_into(self.tally))
        return 0

    cdef inline int spill_if(self, bint is_time) except -1 nogil:
        if is_time:
            with gil:
                self.spill(partial(self.write_run, False))
        return 0
