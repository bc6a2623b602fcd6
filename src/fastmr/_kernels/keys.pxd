from .memory cimport Buffer

cdef object put_ordered(Buffer out, object key, bint nested)
cpdef object plain(object value)
