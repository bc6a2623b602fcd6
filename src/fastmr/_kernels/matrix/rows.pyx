"""Counts the keys of each record by itself, and makes bands of a matrix of them.

While it scans, a key is known only by its entry in a table. Folding, filtering and finding a column
wait until the band is taken, and so are done once for each distinct key.
"""

cimport cython

from ..core.base cimport Bytes, Span, Spans, prefetch, span_bytes, u8, u32
from ..core.memory cimport Buffer, reserve
from ..core.simd cimport BATCH
from ..core.table cimport (
    Entries, Entry, Ref, Table, add_entry, entry_at, first_ref, key_of, next_ref,
)
from ..records.cells cimport Cells, append_u32, items_of, joined, n_rows
from ..runs.run cimport RunWriter, put_key
from ..runs.sort cimport Sorter
from ..scan.filters cimport KeyFilter
from ..scan.scanners cimport Scanner, copy_short
from .band cimport Band
from .columns cimport NO_COLUMN, Columns, encoded
from .ordering cimport Cell, Unordered, ordered

from fastmr.errors import LineFault

cdef enum:
    FETCH_AHEAD = 16
    MAX_WAITING_BYTES = 1 << 16
    MAX_BYTES = 20 << 20  # a larger band has fewer new terms for each row, but misses the cache


@cython.final
cdef class Rows:
    """Collects rows. It keeps its memory from one band to the next."""

    cdef Scanner scanner
    cdef KeyFilter key_filter
    cdef Table keys  # in place of a count, each has the number of cells up to its latest
    cdef Entries folded
    cdef Buffer cells
    cdef Buffer ends  # as in a Band, but 0 for a row that is empty
    cdef size_t last_row  # that has cells
    cdef size_t row_start  # of that one, among the cells
    cdef Sorter sorter
    # Keys wait here for a whole batch, which a short record would not fill.
    cdef Buffer text
    cdef Span waiting[BATCH]
    cdef u32 rows[BATCH]  # of each
    cdef size_t n_waiting

    def __cinit__(self, Scanner scanner, KeyFilter key_filter):
        self.scanner, self.key_filter = scanner, key_filter
        self.keys, self.folded, self.sorter = Table(), Entries(), Sorter()
        self.cells, self.ends, self.text = Buffer(), Buffer(), Buffer()

    def is_full(self, size_t budget=MAX_BYTES):
        """Say whether it is time to take a band."""
        cdef size_t n_bytes = self.keys.needs(0) + self.cells.size + self.ends.size
        return n_bytes > min(budget, <size_t>MAX_BYTES)

    def feed(self, Cells records not None):
        """Add a row for each record. A fault is given its row as its line."""
        cdef size_t i, row = 0
        cdef Spans items, keys
        cdef Span whole
        try:
            with nogil:
                for row in range(n_rows(records)):
                    append_u32(self.ends, 0)
                    items = items_of(records, row)
                    if items.n and joined(items).size:
                        whole = Span(items.items[0].start, items.items[items.n - 1].end)
                        self.scanner.start_records(Spans(items.text, &whole, 1))
                        while self.scanner.next_keys(&keys):
                            for i in range(keys.n):
                                self.add(span_bytes(keys.text, keys.items[i]))
        except LineFault as fault:
            fault.line = row
            raise

    def add_row(self, keys):
        """Add a row of keys that Python has found, which need no scanner."""
        cdef Buffer padded = Buffer()
        append_u32(self.ends, 0)
        for key in keys:
            self.add(encoded(key, padded))

    def take_band(self, Columns columns):
        """Return the rows so far and start afresh. Without `columns`, the band has its own."""
        cdef Entries terms = self.keys if self.key_filter is None else self.folded
        cdef size_t n_columns = 0 if columns is None else len(columns)
        with nogil:
            self.count_waiting()
            if self.key_filter is not None:
                self.fold_keys()
            if columns is None:
                n_columns = number_in_order(terms, self.sorter)
            else:
                number_by(terms, columns)
            if self.key_filter is not None:
                self.number_as_folded()
        cdef Band band = ordered(self.unordered(), n_columns)
        if columns is None:
            band.terms = <Buffer>run_of_terms(self.sorter, band, n_columns)
        self.keys.forget()
        self.keys.rewind()
        self.folded.rewind()
        self.cells.size = self.ends.size = self.last_row = self.row_start = 0
        return band

    cdef inline int add(self, Bytes key) except -1 nogil:
        """Add a padded key to the last row."""
        cdef size_t start = self.text.size, n = self.n_waiting
        copy_short(reserve(self.text, key.size), key)
        self.waiting[n] = Span(start, start + key.size)
        self.rows[n] = self.ends.size // sizeof(u32) - 1
        self.text.size, self.n_waiting = start + key.size, n + 1
        if n + 1 == BATCH or start + key.size > MAX_WAITING_BYTES:
            self.count_waiting()
        return 0

    cdef int count_waiting(self) except -1 nogil:
        """Count keys in their rows, with no branch on whether a row is new or has a key yet."""
        cdef Ref refs[BATCH]
        self.keys.look_up(Spans(self.text.data, &self.waiting[0], self.n_waiting), refs)
        reserve(self.cells, self.n_waiting * sizeof(Cell))
        cdef Cell* cells = <Cell*>self.cells.data
        cdef u32* ends = <u32*>self.ends.data
        cdef u8* arena = self.keys.arena.data
        cdef size_t i, end, is_new, n_cells = self.cells.size // sizeof(Cell)
        cdef size_t row = self.last_row, row_start = self.row_start
        cdef Entry* entry
        for i in range(self.n_waiting):
            row_start += n_cells - row_start & -<size_t>(self.rows[i] != row)
            row, entry = self.rows[i], entry_at(arena, refs[i])
            is_new = entry.count <= row_start
            cells[n_cells] = Cell(refs[i], 0)
            n_cells += is_new
            end = entry.count + (n_cells - entry.count & -is_new)
            entry.count, ends[row] = end, n_cells
            cells[end - 1].count += 1
        self.cells.size, self.last_row, self.row_start = n_cells * sizeof(Cell), row, row_start
        self.text.size = self.n_waiting = 0
        return 0

    cdef Unordered unordered(self) noexcept nogil:
        cdef u32* ends = <u32*>self.ends.data
        cdef size_t row
        for row in range(1, self.ends.size // sizeof(u32)):
            ends[row] = max(ends[row], ends[row - 1])
        return Unordered(
            self.keys.arena.data,
            <const Cell*>self.cells.data,
            <const u32*>self.ends.data,
            self.ends.size // sizeof(u32),
        )

    cdef int fold_keys(self) except -1 nogil:
        """Point each key to the entry of its folded form, or to 0 if it does not pass."""
        cdef Ref ref = first_ref(self.keys)
        cdef Entry* entry
        cdef Bytes key
        for _ in range(self.keys.n_entries):
            entry, ref = entry_at(self.keys.arena.data, ref), next_ref(self.keys, ref)
            key = key_of(entry)
            entry.count = add_entry(self.folded, key, 0) if self.key_filter.passes(&key) else 0
        return 0

    cdef void number_as_folded(self) noexcept nogil:
        """Give each key the column of its folded form."""
        cdef const u8* folded = self.folded.arena.data
        cdef Ref ref = first_ref(self.keys)
        cdef Entry* entry
        for _ in range(self.keys.n_entries):
            entry, ref = entry_at(self.keys.arena.data, ref), next_ref(self.keys, ref)
            entry.count = entry_at(folded, entry.count).count if entry.count else NO_COLUMN


cdef Py_ssize_t number_in_order(Entries terms, Sorter sorter) except -1 nogil:
    """Give each entry its place among the distinct terms as its count, and return their number."""
    sorter.sort(terms, 0, 0)
    cdef size_t i, column = 0, n = sorter.n_items
    for i in range(n):
        prefetch(entry_at(terms.arena.data, sorter.items[min(i + FETCH_AHEAD, n - 1)].ref))
        entry_at(terms.arena.data, sorter.items[i].ref).count = column
        column += not sorter.items[i].repeats
    return column


cdef int number_by(Entries terms, Columns columns) except -1 nogil:
    """Give each entry its column as its count."""
    cdef Entry* entries[BATCH]
    cdef Bytes batch[BATCH]
    cdef u32 found[BATCH]
    cdef Ref ref = first_ref(terms)
    cdef size_t i, n, n_left = terms.n_entries
    while n_left:
        n = min(n_left, <size_t>BATCH)
        n_left -= n
        for i in range(n):
            entries[i], ref = entry_at(terms.arena.data, ref), next_ref(terms, ref)
            batch[i] = key_of(entries[i])
        columns.find(batch, n, found)
        for i in range(n):
            entries[i].count = found[i]
    return 0


cdef object run_of_terms(Sorter sorter, Band band, size_t n_columns):
    """Return a run of the terms that were sorted, each with the number of rows that have it."""
    cdef RunWriter out = RunWriter()
    cdef Buffer frequencies = Buffer()
    frequencies.reset_to_zeros(n_columns * sizeof(u32))
    cdef u32* frequency = <u32*>frequencies.data
    cdef const u32* columns = <const u32*>band.columns.data
    cdef size_t i, n = sorter.n_items
    with nogil:
        for i in range(band.columns.size // sizeof(u32)):
            frequency[columns[i]] += 1
        for i in range(n):
            prefetch(entry_at(sorter.arena, sorter.items[min(i + FETCH_AHEAD, n - 1)].ref))
            if not sorter.items[i].repeats:
                put_key(out, sorter.key_at(i), frequency[0], 0)
                frequency += 1
    return out.finish()
