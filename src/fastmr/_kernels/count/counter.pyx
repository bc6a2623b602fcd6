"""The counting loop: check a slice of text, scan it, and tally its keys."""

cimport cython

from ..core.base cimport PADDING, Bytes, Spans, bytes_at, u64
from ..core.memory cimport Buffer, View, append, contents
from ..core.simd cimport take_batch
from ..core.table cimport Entries
from ..scan.filters cimport KeyFilter
from ..scan.scanners cimport Scanner
from .tally cimport Tally

cdef enum:
    SLICE = 1 << 13  # small enough that each pass finds it in the first-level cache
    TRIAL = 1 << 28  # the size at which a table has to show that its keys repeat
    PASSING = 3 << 20  # and its size from then on if they do not


@cython.final
cdef class Counter:
    """Counts blocks of text in `budget` bytes, and hands its entries to `spill` when it is full.

    Once keys are seen to hardly repeat, a large table is no use. It then keeps a small one, to
    catch the commonest keys, and hands its entries to `pass_on`.
    """

    cdef Scanner scanner
    cdef KeyFilter key_filter
    cdef size_t budget
    cdef size_t limit  # for now
    cdef object spill
    cdef object pass_on
    cdef Tally tally
    cdef Buffer padded
    cdef readonly u64 n_lines
    cdef readonly size_t position  # in the last block, of the slice that it stopped at

    def __cinit__(
        self, Scanner scanner not None, KeyFilter key_filter, size_t budget, spill, pass_on
    ):
        self.scanner, self.key_filter = scanner, key_filter
        self.spill, self.pass_on = spill, pass_on
        self.budget, self.limit = budget, min(budget, <size_t>TRIAL)
        self.tally = Tally()
        self.padded = Buffer()

    def feed(self, block):
        """Count a block that ends at a cut. If it is not UTF-8, stop early and return False."""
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
                self.count(text_slice)
                self.n_lines += n_lines
                self.position = end
        return self.position == text.size

    cpdef flush(self):
        """Spill what has been counted so far."""
        cdef Entries entries = self.tally.drain()
        self.spill(entries if self.key_filter is None else self.key_filter.refine(entries))

    cdef inline int count(self, Bytes text_slice) except -1 nogil:
        cdef Spans keys
        self.scanner.start(text_slice)
        while self.scanner.next_keys(&keys):
            while keys.n:
                if self.tally.add(take_batch(&keys)) and self.tally.needs() > self.limit:
                    self.make_room()
        return 0

    cdef int make_room(self) except -1 with gil:
        if self.tally.is_passing:
            self.flush()
        elif self.tally.hardly_repeats():
            self.flush()
            self.tally.is_passing, self.limit, self.spill = True, PASSING, self.pass_on
        elif self.limit < self.budget:
            self.limit = self.budget
        else:
            self.flush()
        return 0
