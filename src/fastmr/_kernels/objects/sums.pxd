cdef object as_addend(object value)
