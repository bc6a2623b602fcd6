"""Reads runs of counts whose keys each start with a group's prefix (see prefix.pxd)."""

from ..core.base cimport Bytes, bytes_at, equal, i64, u64
from ..core.memory cimport Buffer, append_padded, contents, reserve, to_bytes, to_str
from .prefix cimport append_prefix, enters_group, set_to_group, without_prefix
from .run cimport Cursor, Record, Run, RunWriter, advance, put_key


def bounds_of(str group):
    """Return the bounds of a group's keys. The lower one is its prefix."""
    cdef Buffer prefix = Buffer()
    cdef bytes text = group.encode(errors="surrogatepass")  # then no key has the prefix
    append_prefix(prefix, bytes_at(text, len(text)))
    cdef bytes low = to_bytes(contents(prefix))
    return low, low[:len(low) - 1] + b"\1"


def items(Run run not None):
    """Yield `((group, key), count)`."""
    cdef Cursor cursor = run.cursor()
    cdef Record record
    cdef Bytes prefix = bytes_at(NULL, 0)
    cdef Buffer text = Buffer()
    while advance(&cursor, &record):
        if enters_group(record.key, &prefix):
            set_to_group(text, prefix)
            group = to_str(contents(text))
        yield (group, to_str(without_prefix(record.key, prefix))), record.count


def group_column(Run run not None):
    """Return Arrow's buffers for the group of each record: the offsets, and the text."""
    cdef Buffer offsets = Buffer(), texts = Buffer(), text = Buffer()
    cdef i64* ends = <i64*>reserve(offsets, 8 * run.n_records + 8)
    cdef Cursor cursor = run.cursor()
    cdef Record record
    cdef Bytes prefix = bytes_at(NULL, 0)
    with nogil:
        ends[0] = 0
        while advance(&cursor, &record):
            if enters_group(record.key, &prefix):
                set_to_group(text, prefix)
            append_padded(texts, contents(text))
            ends += 1
            ends[0] = texts.size
    offsets.size = 8 * run.n_records + 8
    return offsets, texts


def write_group(Run run not None, bytes low, bytes high, RunWriter out not None):
    """Write the counts of the group that has these bounds, without its prefix."""
    cdef Cursor cursor = run.between(low, high)
    cdef Record record
    cdef Bytes prefix = bytes_at(low, len(low))
    with nogil:
        while advance(&cursor, &record):
            put_key(out, without_prefix(record.key, prefix), record.count, 0)


def write_totals(Run run not None, RunWriter out not None):
    """Write each group's text as a key, with the sum of its counts."""
    cdef Cursor cursor = run.cursor()
    cdef Record record
    cdef Bytes prefix = bytes_at(NULL, 0)
    cdef Buffer text = Buffer()
    cdef u64 total = 0
    with nogil:
        while advance(&cursor, &record):
            if enters_group(record.key, &prefix):
                if total:
                    put_key(out, contents(text), total, 0)
                set_to_group(text, prefix)
                total = 0
            total += record.count
        if total:
            put_key(out, contents(text), total, 0)


def edges(Run run not None, *, bint by_group):
    """Describe the stretches of one group, or else of one key, at the two ends of a run.

    Return the first one's prefix or key, the last one's, and the last one's number of records and
    the sum of their counts. An empty run gives None.
    """
    cdef Cursor cursor = run.cursor()
    cdef Record record
    cdef Bytes first = bytes_at(NULL, 0), last = first
    cdef u64 n_records = 0, total = 0
    cdef bint begins
    with nogil:
        while advance(&cursor, &record):
            if by_group:
                begins = enters_group(record.key, &last)
            else:
                begins, last = not n_records or not equal(record.key, last), record.key
            if not n_records:
                first = last
            if begins:
                n_records = total = 0
            n_records, total = n_records + 1, total + record.count
    return (to_bytes(first), to_bytes(last), n_records, total) if n_records else None
