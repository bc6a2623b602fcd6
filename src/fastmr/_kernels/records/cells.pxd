cimport cython

from ..core.base cimport Bytes, Span, Spans, bytes_at, u8, u32
from ..core.memory cimport Buffer, View, append, reserve


@cython.final
cdef class Cells:
    cdef Buffer own  # the text, unless that is borrowed
    cdef View borrowed
    cdef Buffer items  # a span of the text for each
    cdef Buffer ends  # for each row, the number of items up to its end

    cdef Spans spans(self, Buffer out) except *


cdef inline const u8* text_of(Cells cells) noexcept nogil:
    return <const u8*>cells.own.data if cells.borrowed is None else cells.borrowed.data


cdef inline int lend_text(Cells owner, Cells borrower) except -1:
    borrower.borrowed = View(owner.own) if owner.borrowed is None else owner.borrowed
    return 0


cdef inline size_t n_rows(Cells cells) noexcept nogil:
    return cells.ends.size // sizeof(u32)


cdef inline size_t n_items(Cells cells) noexcept nogil:
    return cells.items.size // sizeof(Span)


cdef inline size_t first_item(Cells cells, size_t row) noexcept nogil:
    return (<const u32*>cells.ends.data)[row - 1] if row else 0


cdef inline Spans items_of(Cells cells, size_t row) noexcept nogil:
    """Return the items of a row. A null has none."""
    cdef size_t first = first_item(cells, row)
    cdef const Span* items = <const Span*>cells.items.data + first
    return Spans(text_of(cells), items, first_item(cells, row + 1) - first)


cdef inline Bytes joined(Spans items) noexcept nogil:
    """Return the items of a row that is not null, with line breaks between them."""
    cdef size_t start = items.items[0].start
    return bytes_at(items.text + start, items.items[items.n - 1].end - start)


cdef inline int append_u32(Buffer buffer, size_t number) except -1 nogil:
    (<u32*>reserve(buffer, sizeof(u32)))[0] = number
    buffer.size += sizeof(u32)
    return 0


cdef inline int append_span(Buffer buffer, size_t start, size_t end) except -1 nogil:
    (<Span*>reserve(buffer, sizeof(Span)))[0] = Span(start, end)
    buffer.size += sizeof(Span)
    return 0


cdef inline int end_item(Cells cells, size_t start) except -1 nogil:
    """Make an item of what has been appended to the text from `start` on."""
    append_span(cells.items, start, cells.own.size)
    reserve(cells.own, 1)[0] = b"\n"
    cells.own.size += 1
    return 0


cdef inline int add_item(Cells cells, Bytes item) except -1 nogil:
    append(cells.own, item)
    return end_item(cells, cells.own.size - item.size)


cdef inline void keep_items(Cells cells, size_t n) noexcept nogil:
    """Take back all items but the first `n`."""
    if n < n_items(cells):
        cells.own.size = (<const Span*>cells.items.data)[n].start
        cells.items.size = n * sizeof(Span)


cdef inline int end_row(Cells cells) except -1 nogil:
    return append_u32(cells.ends, n_items(cells))


cdef inline int end_cell(Cells cells) except -1 nogil:
    """End a row of a table, where an empty cell is a null."""
    cdef size_t first = first_item(cells, n_rows(cells))
    cdef const Span* item = <const Span*>cells.items.data + first
    if n_items(cells) == first + 1 and item.start == item.end:
        keep_items(cells, first)
    return end_row(cells)
