from .scan cimport LineScanner


cdef class Callback(LineScanner):
    cdef object tokenize
