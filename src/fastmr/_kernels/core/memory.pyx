"""The memory that kernels own, and the memory that they borrow from Python objects."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer
from libc.stdlib cimport free, realloc
from libc.string cimport memset

cdef extern from "platform.h" nogil:
    void* pages_new(size_t size)
    void* pages_grow(void* pages, size_t old_size, size_t size)
    void pages_free(void* pages, size_t size)

cdef enum:
    SMALL_PAGE = 1 << 12
    HUGE_PAGE = 1 << 21
    MAX_ON_HEAP = 1 << 18  # for a zeroed buffer: fresh pages would be most of a small job's cost


@cython.final
cdef class Buffer:
    """Holds bytes that can grow, always with PADDING more after them.

    A large one has pages of its own, which go straight back to the system. Python can read one as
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
        return self.reallocate(capacity, self.has_pages or capacity >= HUGE_PAGE)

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
        if in_pages and not self.has_pages and self.data:
            memcpy(data, self.data, self.capacity)
            free(self.data)
        self.data, self.capacity, self.has_pages = <u8*>data, capacity, in_pages
        return 0

    cdef int reset_to_zeros(self, size_t size) except -1 nogil:
        """Replace the contents with `size` zeros."""
        self.release()
        self.reallocate(size + PADDING, size > MAX_ON_HEAP)
        if not self.has_pages:
            memset(self.data, 0, size)
        self.size = size
        return 0

    cdef void release(self) noexcept nogil:
        if self.has_pages:
            pages_free(self.data, self.capacity)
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
