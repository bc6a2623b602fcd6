from ..core.memory cimport Buffer, append_byte


cdef inline int end_cell(Buffer out, size_t start) except -1 nogil:
    """End the last line of the cell that was appended from `start` on, if it has any."""
    if out.size > start and out.data[out.size - 1] != b"\n":
        append_byte(out, b"\n")
    return 0
