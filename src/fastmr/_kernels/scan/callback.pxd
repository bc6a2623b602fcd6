from .scanners cimport LineScanner


cdef class Callback(LineScanner):
    cdef object tokenize
