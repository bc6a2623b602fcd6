"""Keys with their counts, packed in the order of their arrival."""

cdef enum:
    MOST_KEPT = 2 << 20


cdef class Entries:
    def __cinit__(self, size_t extra=0):
        self.arena = Buffer()
        self.extra = extra
        self.arena.size = 8  # so that no Ref is 0

    @property
    def footprint(self):
        return sorting_size(self)

    cdef int clear(self) except -1 nogil:
        """Their memory is freed, unless they were so few that it will soon be needed again."""
        if self.arena.size > MOST_KEPT:
            self.arena.reset_to_zeros(8)
        self.arena.size, self.n_entries = 8, 0
        return 0
