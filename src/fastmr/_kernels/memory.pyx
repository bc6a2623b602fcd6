"""The memory that kernels own, and the memory that they borrow from Python objects."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer

cdef extern from "platform.h" nogil:
    void* pages_new(size_t size)
    void* pages_grow(void* pages, size_t old_size, size_t size)
    void pages_free(void* pages, size_t size)

cdef enum:
    SMALL_PAGE = 1 << 12
    HUGE_PAGE = 1 << 21


@cython.final
cdef class Buffer:
    """Growable bytes in pages of their own, which go back to the system when it is released.

    Python can read one as a buffer. It must not grow while such a view is in use.
    """

    def __cinit__(self, initial=b""):
        cdef View view = View(initial)
        append(self, bytes_at(view.data, view.size))

    def __dealloc__(self):
        self.release()

    def __len__(self):
        return self.size

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.size, True, flags)

    def __reduce__(self):
        return bytes, (to_bytes(contents(self)),)

    cdef int grow(self, size_t needed) except -1 nogil:
        cdef size_t capacity = max(needed + PADDING, self.capacity + self.capacity // 2)
        cdef size_t page = HUGE_PAGE if capacity >= HUGE_PAGE else 4 * SMALL_PAGE
        cdef void* pages
        capacity = (capacity + page - 1) & ~(page - 1)
        if self.data:
            pages = pages_grow(self.data, self.capacity, capacity)
        else:
            pages = pages_new(capacity)
        if not pages:
            with gil:
                raise MemoryError(f"could not allocate {capacity:,} bytes")
        self.data = <u8*>pages
        self.capacity = capacity
        return 0

    cdef int reset_to_zeros(self, size_t size) except -1 nogil:
        self.release()
        self.grow(size)
        self.size = size
        return 0

    cdef void release(self) noexcept nogil:
        if self.data:
            pages_free(self.data, self.capacity)
        self.data = NULL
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
