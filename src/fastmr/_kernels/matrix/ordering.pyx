"""Puts the cells of each row in the order of their columns.

A row is too short for a radix sort, and comparing would mispredict. So a block of rows is sorted
as one: by column, and then back into its rows.
"""

from libc.string cimport memset

from ..core.base cimport highest_bit, load64, prefetch, put_varint
from ..core.memory cimport reserve
from ..core.table cimport entry_at
from .columns cimport NO_COLUMN

cdef enum:
    MAX_BITS = 11  # of the digit, in one pass
    BLOCK = 1 << 13  # cells that stay in the cache
    FETCH_AHEAD = 16
    MAX_VARINT = 5  # bytes, for a count
    COLUMN = 0
    ROW = 1

cdef struct Item:
    u32 place[2]  # by COLUMN and ROW
    u32 count


cdef Band ordered(Unordered rows, size_t n_columns):
    """Make a band of the cells that have columns. Those of a row that share one are added up."""
    cdef Band band = Band()
    cdef Buffer memory = Buffer()
    cdef size_t start = 0, n, first = 0, last
    cdef Unordered block
    cdef Item* items
    with nogil:
        if rows.n_rows:
            reserve(band.columns, rows.ends[rows.n_rows - 1] * sizeof(u32))
        reserve(band.ends, rows.n_rows * sizeof(u32))
        while first < rows.n_rows:
            last, n = first, min(rows.n_rows, first + (1 << MAX_BITS))
            while last + 1 < n and rows.ends[last] - start < BLOCK:
                last += 1
            items = <Item*>reserve(memory, 2 * (rows.ends[last] - start) * sizeof(Item))
            block = Unordered(rows.arena, rows.cells, rows.ends + first, last + 1 - first)
            n = gather(block, start, items)
            add_rows(band, sort(items, n, n_columns, block.n_rows), n, block.n_rows)
            start, first = rows.ends[last], last + 1
    return band


cdef size_t gather(Unordered block, size_t start, Item* items) noexcept nogil:
    """Make an item of each cell from `start` on that has a column, and return how many do."""
    cdef size_t row, i, n = 0, last = block.ends[block.n_rows - 1] - 1
    cdef u32 column
    for row in range(block.n_rows):
        for i in range(start, block.ends[row]):
            prefetch(entry_at(block.arena, block.cells[min(i + FETCH_AHEAD, last)].key))
            column = entry_at(block.arena, block.cells[i].key).count
            items[n].place[COLUMN], items[n].place[ROW] = column, row
            items[n].count = block.cells[i].count
            n += column != NO_COLUMN
        start = block.ends[row]
    return n


cdef const Item* sort(Item* items, size_t n, size_t n_columns, size_t n_rows) noexcept nogil:
    """Sort items that have room for as many after them, and return where they have ended up."""
    cdef Item* spare = items + n
    cdef int n_bits = highest_bit(n_columns | 1) + 1
    cdef int most_bits = min(highest_bit(n | 16), <int>MAX_BITS)
    cdef int i, n_passes = (n_bits + most_bits - 1) // most_bits
    n_bits = (n_bits + n_passes - 1) // n_passes
    for i in range(n_passes):
        distribute(items, spare, n, COLUMN, i * n_bits, n_bits)
        items, spare = spare, items
    distribute(items, spare, n, ROW, 0, highest_bit(n_rows) + (n_rows & n_rows - 1 != 0))
    return spare


cdef inline void distribute(
    const Item* items, Item* out, size_t n, int side, int shift, int n_bits
) noexcept nogil:
    """Sort by some bits of the row or the column, keeping the order of those that agree."""
    cdef u32 starts[1 << MAX_BITS]
    cdef u32 size, start = 0, mask = (1 << n_bits) - 1
    cdef u32* place
    cdef size_t i
    memset(starts, 0, sizeof(u32) << n_bits)
    for i in range(n):
        starts[items[i].place[side] >> shift & mask] += 1
    for i in range(<size_t>mask + 1):
        size, starts[i] = starts[i], start
        start += size
    for i in range(n):
        place = &starts[items[i].place[side] >> shift & mask]
        out[place[0]] = items[i]
        place[0] += 1


cdef int add_rows(Band band, const Item* items, size_t n, size_t n_rows) except -1 nogil:
    """Append rows to a band that has room for their ends and their columns."""
    cdef u32* columns = <u32*>band.columns.data
    cdef u8* counts = reserve(band.counts, n * MAX_VARINT)
    cdef u32* ends = <u32*>(band.ends.data + band.ends.size)
    cdef size_t row, i = 0, n_cells = band.columns.size // sizeof(u32)
    cdef Item first
    for row in range(n_rows):
        while i < n and items[i].place[ROW] == row:
            first, i = items[i], i + 1
            while i < n and load64(items[i].place) == load64(first.place):
                first.count, i = first.count + items[i].count, i + 1
            columns[n_cells], counts = first.place[COLUMN], put_varint(counts, first.count)
            n_cells += 1
        ends[row] = n_cells
    band.ends.size += n_rows * sizeof(u32)
    band.columns.size, band.counts.size = n_cells * sizeof(u32), counts - band.counts.data
    return 0
