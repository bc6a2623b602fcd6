# The prefix that a group puts on each of its keys: the group's text, and then a zero byte.
#
# In the text, a byte 0 becomes 1 1 and a byte 1 becomes 1 2. So the first zero ends the prefix,
# byte order is the order of (group, key), and a prefixed key is still UTF-8.

from libc.string cimport memchr

from ..core.base cimport Bytes, bytes_at, shared_start, u8
from ..core.memory cimport Buffer, reserve

cdef enum:
    END_OF_GROUP = 0
    GROUP_ESCAPE = 1


cdef inline int append_prefix(Buffer out, Bytes group) except -1 nogil:
    """Append the prefix of a group's text, which need not be padded."""
    cdef u8* at = reserve(out, 2 * group.size + 1)
    cdef size_t i
    cdef bint is_escaped
    for i in range(group.size):
        is_escaped = group.data[i] <= GROUP_ESCAPE
        at[0] = GROUP_ESCAPE
        at[is_escaped] = group.data[i] + is_escaped
        at += 1 + is_escaped
    at[0] = END_OF_GROUP
    out.size = at + 1 - out.data
    return 0


cdef inline int set_to_group(Buffer out, Bytes prefix) except -1 nogil:
    """Make a buffer hold just the text of the group that has this prefix."""
    out.size = 0
    cdef u8* at = reserve(out, prefix.size)
    cdef const u8* byte = prefix.data
    cdef bint is_escaped
    while byte[0] != END_OF_GROUP:
        is_escaped = byte[0] == GROUP_ESCAPE
        at[0] = byte[is_escaped] - is_escaped
        at, byte = at + 1, byte + 1 + is_escaped
    out.size = at - out.data
    return 0


cdef inline Bytes prefix_of(Bytes key) noexcept nogil:
    """Return the prefix of a key that has one."""
    cdef const u8* end = <const u8*>memchr(key.data, END_OF_GROUP, key.size)
    return bytes_at(key.data, end + 1 - key.data)


cdef inline Bytes without_prefix(Bytes key, Bytes prefix) noexcept nogil:
    return bytes_at(key.data + prefix.size, key.size - prefix.size)


cdef inline bint enters_group(Bytes key, Bytes* prefix) noexcept nogil:
    """Say whether a key has another prefix than this one, which then becomes the key's.

    Before the first key, the prefix is empty.
    """
    if prefix.size and shared_start(key, prefix[0]) == prefix.size:
        return False
    prefix[0] = prefix_of(key)
    return True
