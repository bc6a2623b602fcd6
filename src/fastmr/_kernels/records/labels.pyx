"""Reads what lies beside each record, such as its group or its weight, and chooses by that."""

cimport cython
from libc.string cimport memchr

from ..core.base cimport Span, equal, span_bytes
from ..core.memory cimport Buffer, append_byte, contents, to_str
from ..core.table cimport Entry, Ref, Table, entry_at
from ..scan.filters cimport KeyFilter
from .cells cimport add_item, append_span, end_row, lend_text, n_rows

from array import array

from fastmr.errors import RowFault, brief


@cython.final
cdef class Labels:
    """Has a text for each record of a batch: the cell in its row of a further column."""

    def __cinit__(self, Cells cells not None, rows):
        self.cells = cells
        if rows != range(len(rows)):
            self.rows = View(array("I", rows))


@cython.final
cdef class Choice:
    """Narrows down the records of a batch. At first it has all that are not null."""

    cdef Cells records
    cdef Buffer is_kept

    def __cinit__(self, Cells records not None):
        self.records, self.is_kept = records, Buffer()
        cdef size_t i
        for i in range(n_rows(records)):
            append_byte(self.is_kept, items_of(records, i).n > 0)

    def keep_equal(self, Labels labels not None, str text):
        cdef Buffer wanted = Buffer(text.encode())
        cdef size_t i
        for i in range(self.is_kept.size):
            self.is_kept.data[i] &= equal(label_of(labels, i), contents(wanted))

    def keep_passing(self, Labels labels not None, KeyFilter key_filter not None):
        """Keep those whose labels pass. Python is asked only once about each distinct one."""
        cdef Table verdicts = Table()  # in place of a count, 1 more than whether it passes
        cdef Entry* verdict
        cdef Bytes label
        cdef Span whole
        cdef Ref ref
        cdef size_t i
        for i in range(self.is_kept.size):
            label = label_of(labels, i)
            self.is_kept.data[i] = self.is_kept.data[i] and key_filter.admits(label)
            if self.is_kept.data[i]:
                whole = Span(0, label.size)
                verdicts.look_up(Spans(label.data, &whole, 1), &ref)
                verdict = entry_at(verdicts.arena.data, ref)
                verdict.count = verdict.count or 1 + key_filter.passes(&label)
                self.is_kept.data[i] = verdict.count - 1

    def keep_numbers(self, Labels labels not None):
        """Keep those whose labels are weights, and return a fault for the row of each other one."""
        cdef size_t i
        cdef i64 weight
        faults = {}
        for i in range(self.is_kept.size):
            if self.is_kept.data[i] and (weight := weight_in(label_of(labels, i))) < 0:
                shown = brief(to_str(label_of(labels, i)), 40)
                cause = "is too large" if weight == TOO_LARGE else "is not made of digits"
                faults[row_of(labels, i)] = RowFault(f"the weight {shown} {cause}")
                self.is_kept.data[i] = False
        return faults

    def cells(self, *, bint in_place):
        """Return the records, with a null in place of each that was not kept.

        If they are left `in_place`, they suit only a scanner that takes each by itself.
        """
        if not memchr(self.is_kept.data, False, self.is_kept.size):
            return self.records
        cdef Cells out = Cells()
        cdef Spans items
        cdef size_t row, i
        if in_place:
            lend_text(self.records, out)
        with nogil:
            for row in range(self.is_kept.size):
                items = items_of(self.records, row)
                for i in range(items.n * self.is_kept.data[row]):
                    if in_place:
                        append_span(out.items, items.items[i].start, items.items[i].end)
                    else:
                        add_item(out, span_bytes(items.text, items.items[i]))
                end_row(out)
        return out
