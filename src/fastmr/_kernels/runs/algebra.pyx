"""Makes counts from other counts, or from Python's objects."""

from cpython.number cimport PyNumber_Index

from ..core.base cimport compare, u8, u64
from ..core.memory cimport Buffer, append, contents, utf8_of
from ..core.table cimport Entries, add_entry
from ..scan.filters cimport KeyFilter
from .merge cimport Group, Merger
from .run cimport Cursor, Record, Run, RunWriter, advance, put_key

from .sort import write_counts


cdef inline u64 applied(u8 operator, u64 a, u64 b) noexcept nogil:
    if operator == b"+":
        return a + b
    if operator == b"-":
        return a - min(a, b)
    return min(a, b) if operator == b"&" else max(a, b)


def combine(Merger left not None, u8 operator, Merger right not None, RunWriter out not None):
    """Apply +, -, & or | to each key's two counts, and write those that do not come to 0."""
    cdef Group a, b
    cdef int order
    cdef u64 count
    cdef bint has_a, has_b
    with nogil:
        has_a, has_b = left.next_group(&a), right.next_group(&b)
        while has_a or has_b:
            order = compare(a.key, b.key) if has_a and has_b else has_b - has_a
            count = applied(operator, a.count if order <= 0 else 0, b.count if order >= 0 else 0)
            if count:
                put_key(out, a.key if order <= 0 else b.key, count, 0)
            if order <= 0:
                has_a = left.next_group(&a)
            if order >= 0:
                has_b = right.next_group(&b)


def select(
    Run run not None, RunWriter out not None, *, KeyFilter key_filter, Run stopwords not None,
    u64 min_count,
):
    """Write the keys that have `min_count`, are no stopwords, and pass the filter if there is one.

    The filter must not change keys, since they have to stay in order.
    """
    cdef Cursor cursor = run.cursor(), words = stopwords.cursor()
    cdef Record record, word
    cdef bint has_word = advance(&words, &word)
    cdef int order = 1
    while advance(&cursor, &record):  # with the GIL, which a filter may need for each key
        while has_word and (order := compare(word.key, record.key)) < 0:
            has_word = advance(&words, &word)
        if record.count < min_count or has_word and order == 0:
            continue
        if key_filter is None or key_filter.passes(&record.key):
            put_key(out, record.key, record.count, 0)


def refine(Run run not None, KeyFilter key_filter, RunWriter out not None):
    """Write the keys that pass the filter as it folds them, adding up those that become equal."""
    cdef Entries entries = Entries()
    cdef Cursor cursor = run.cursor()
    cdef Record record
    while advance(&cursor, &record):
        if key_filter is None or key_filter.passes(&record.key):
            add_entry(entries, record.key, record.count)
    write_counts(entries, out)


def write_items(items, RunWriter out not None):
    """Write `(key, count)` pairs in key order, without the zeros. Return the counts' true sum."""
    cdef Entries entries = Entries()
    cdef Buffer padded = Buffer()
    total = 0
    for key, given in items:
        if not isinstance(key, str):
            raise TypeError(f"the key {key!r:.80} is not a str")
        try:
            count = PyNumber_Index(given)
        except TypeError:
            raise TypeError(f"the count of {key!r:.80} is not an int: {given!r:.80}") from None
        if count < 0:
            raise ValueError(f"the count of {key!r:.80} is negative: {count}")
        total += count
        if count and not total >> 63:
            padded.size = 0
            append(padded, utf8_of(key))
            add_entry(entries, contents(padded), count)
    write_counts(entries, out)
    return total
