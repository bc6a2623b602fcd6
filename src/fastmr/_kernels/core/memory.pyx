"""The memory that kernels own, and the memory that they borrow from Python objects."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer
from libc.stdlib cimport free, realloc
from libc.string cimport memmove, memset

cdef extern from "platform.h" nogil:
    void* pages_new(size_t size)
    void* pages_grow(void* pages, size_t old_size, size_t size)
    void pages_free(void* pages, size_t size)

cdef enum:
    SMALL_PAGE = 1 << 12
    HUGE_PAGE = 1 << 21
    MAX_ON_HEAP = 1 << 18  # for a zeroed buffer: fresh pages would be most of a small job's cost
    MAX_SPARES = 16

# The pages of buffers that are gone, oldest first. The GIL guards them.
cdef Bytes spares[MAX_SPARES]
cdef size_t n_spares = 0
cdef size_t n_spare_bytes = 0
cdef size_t max_spare_bytes = 0


def keep_spare_pages(size_t n_bytes):
    """Let this process keep some pages for new buffers, since fresh ones are slow to touch."""
    global max_spare_bytes
    max_spare_bytes = n_bytes


cdef Bytes take_spare(size_t size) noexcept with gil:
    """Return the smallest spare pages that have this size, or no bytes."""
    cdef size_t i, best = n_spares
    for i in range(n_spares):
        if spares[i].size >= size and (best == n_spares or spares[i].size < spares[best].size):
            best = i
    return remove_spare(best) if best < n_spares else bytes_at(NULL, 0)


cdef Bytes remove_spare(size_t i) noexcept:
    global n_spares, n_spare_bytes
    cdef Bytes pages = spares[i]
    n_spares, n_spare_bytes = n_spares - 1, n_spare_bytes - pages.size
    memmove(spares + i, spares + i + 1, (n_spares - i) * sizeof(Bytes))
    return pages


cdef void give_back(Bytes pages) noexcept with gil:
    global n_spares, n_spare_bytes
    if pages.size > max_spare_bytes // 4:
        pages_free(<void*>pages.data, pages.size)
        return
    spares[n_spares] = pages
    n_spares, n_spare_bytes = n_spares + 1, n_spare_bytes + pages.size
    while n_spares == MAX_SPARES or n_spare_bytes > max_spare_bytes:
        pages = remove_spare(0)
        pages_free(<void*>pages.data, pages.size)


@cython.final
cdef class Buffer:
    """Holds bytes that can grow, always with PADDING more after them.

    A large one has pages of its own, which do not linger in the heap. Python can read one as
    a buffer, and it must not grow while such a view is in use.
    """

    def __cinit__(self, initial=b""):
        cdef View view = View(initial)
        append(self, bytes_at(view.data, view.size))

    def __dealloc__(self):
        self.release()

    def __len__(self):
        return self.size

    def __sizeof__(self):
        return self.capacity

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.size, True, flags)

    def __reduce_ex__(self, protocol):
        """Pickle as bytes, and with no copy where the protocol allows it."""
        from pickle import PickleBuffer

        return bytes, (PickleBuffer(self) if protocol >= 5 else to_bytes(contents(self)),)

    cdef int grow(self, size_t needed) except -1 nogil:
        """Make room for `needed` bytes in all, growing by at least half."""
        cdef size_t capacity = max(needed + PADDING, self.capacity + self.capacity // 2)
        if not self.move_to_spare(capacity):
            self.reallocate(capacity, self.has_pages or capacity >= HUGE_PAGE)
        return 0

    cdef bint move_to_spare(self, size_t capacity) noexcept nogil:
        """Move to spare pages if the capacity is large and some have it, and say whether it did."""
        if capacity <= MAX_ON_HEAP or not max_spare_bytes:
            return False
        cdef Bytes spare = take_spare(capacity)
        if spare.data:
            self.move_to(<u8*>spare.data, spare.size)
        return spare.data != NULL

    cdef int reallocate(self, size_t capacity, bint in_pages) except -1 nogil:
        """Move the contents to larger memory. A buffer that has pages must keep to them."""
        cdef size_t page = HUGE_PAGE if capacity >= HUGE_PAGE else SMALL_PAGE
        cdef void* data
        if in_pages:
            capacity = (capacity + page - 1) & ~(page - 1)
        if self.has_pages:
            data = pages_grow(self.data, self.capacity, capacity)
        else:
            data = pages_new(capacity) if in_pages else realloc(self.data, capacity)
        if not data:
            with gil:
                raise MemoryError(f"could not allocate {capacity:,} bytes")
        if in_pages and not self.has_pages:
            self.move_to(<u8*>data, capacity)
        self.data, self.capacity = <u8*>data, capacity
        return 0

    cdef void move_to(self, u8* pages, size_t capacity) noexcept nogil:
        cdef size_t size = self.size
        if self.data:
            memcpy(pages, self.data, self.capacity)
        self.release()
        self.data, self.size, self.capacity, self.has_pages = pages, size, capacity, True

    cdef int reset_to_zeros(self, size_t size) except -1 nogil:
        """Replace the contents with `size` zeros."""
        self.release()
        cdef bint is_reused = self.move_to_spare(size + PADDING)
        if not is_reused:
            self.reallocate(size + PADDING, size > MAX_ON_HEAP)
        if is_reused or not self.has_pages:
            memset(self.data, 0, size)
        self.size = size
        return 0

    cdef void release(self) noexcept nogil:
        if self.has_pages:
            give_back(bytes_at(self.data, self.capacity))
        else:
            free(self.data)
        self.data, self.has_pages = NULL, False
        self.size = self.capacity = 0


@cython.final
cdef class View:
    """Holds the bytes of a Python buffer in place."""

    def __cinit__(self, source):
        PyObject_GetBuffer(source, &self.held, PyBUF_SIMPLE)
        self.data = <const u8*>self.held.buf
        self.size = self.held.len

    def __dealloc__(self):
        PyBuffer_Release(&self.held)
