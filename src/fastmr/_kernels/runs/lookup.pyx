"""Finds the count of a key in sorted runs."""

cimport cython

from ..core.base cimport Bytes, compare, equal, highest_bit, u32, u64
from ..core.memory cimport Buffer, append, contents, utf8_of
from ..core.table cimport draw_secrets, hash_key
from .run cimport Cursor, Record, Run, advance

cdef enum:
    MAX_OPEN = 64  # each mapped run holds a file descriptor
    SEARCH_COST = 32  # the records that can be hashed in the time of one binary search


@cython.final
cdef class Finder:
    """Searches one run, until it has been asked so often that a hash index pays."""

    cdef Run run
    cdef size_t n_searches
    cdef Buffer index  # a record's offset plus 1, or 0 in a free slot
    cdef size_t mask
    cdef u64 secrets[4]

    def __cinit__(self, Run run not None):
        self.run = run
        draw_secrets(self.secrets, 4)

    cdef Cursor find(self, Bytes key) except *:
        """Return a cursor whose next record has the key, if any record has."""
        cdef Cursor whole = self.run.cursor(), cursor
        cdef Record record
        if self.index is None:
            self.n_searches += 1
            if self.n_searches * SEARCH_COST < self.run.n_records or self.run.size >> 32:
                return Cursor(self.run.seek(key, False), whole.end)
            self.build_index()
        cdef const u32* slots = <const u32*>self.index.data
        cdef size_t at = hash_key(key, self.secrets) & self.mask
        while slots[at]:
            cursor = Cursor(whole.at + slots[at] - 1, whole.end)
            if advance(&cursor, &record) and equal(record.key, key):
                return Cursor(whole.at + slots[at] - 1, whole.end)
            at = (at + 1) & self.mask
        return Cursor(NULL, NULL)

    cdef int build_index(self) except -1:
        cdef Cursor cursor = self.run.cursor()
        cdef Record record
        cdef Buffer index = Buffer()
        cdef size_t at, offset = 0
        self.mask = (<size_t>4 << highest_bit(self.run.n_records | 1)) - 1
        index.reset_to_zeros((self.mask + 1) * sizeof(u32))
        cdef u32* slots = <u32*>index.data
        while advance(&cursor, &record):
            at = hash_key(record.key, self.secrets) & self.mask
            while slots[at]:
                at = (at + 1) & self.mask
            slots[at] = offset + 1
            offset = cursor.at - self.run.view.data
        self.index = index
        return 0


cdef class Lookup:
    """Finds counts in runs that follow one another in key order, each from its key in `lows`.

    `open_run(index)` is called for those that are needed. It is a base class, so that a look-up
    passes through no Python function.
    """

    cdef list lows
    cdef object open_run
    cdef list finders  # None for a run that is not open
    cdef Buffer key
    cdef Cursor hint  # just after the last key found, since `dict(counts)` asks in order
    cdef Finder hinted  # keeps its memory alive

    def __init__(self, lows, open_run):
        self.lows = [Buffer(low) for low in lows]
        self.open_run = open_run
        self.finders = [None] * len(self.lows)
        self.key = Buffer()

    def __getitem__(self, key):
        return self.count(key)

    def __contains__(self, key):
        return self.count(key) > 0

    def get(self, key, default=None):
        """The key's count, or `default` if it was not seen.

        >>> fastmr.word_count(fastmr.texts(["b a b"])).get("z", "unseen")
        'unseen'
        """
        cdef u64 count = self.count(key)
        return <object>count if count else default

    cdef u64 count(self, key) except? 0:
        cdef Record record
        if not self.lows or not isinstance(key, str):
            return 0
        try:
            self.set_key(key)
        except UnicodeEncodeError:
            return 0
        if self.is_next(&self.hint, &record):
            return record.count
        cdef size_t index = self.index_of_key()
        cdef Finder finder = <Finder>self.finders[index]
        if finder is None:
            finder = self.open_finder(index)
            self.set_key(key)  # another thread may have run meanwhile
        cdef Cursor cursor = finder.find(contents(self.key))
        cdef u64 count = record.count if self.is_next(&cursor, &record) else 0
        self.hint, self.hinted = cursor, finder
        return count

    cdef inline int set_key(self, key) except -1:
        self.key.size = 0
        return append(self.key, utf8_of(key))

    cdef inline bint is_next(self, Cursor* cursor, Record* record) noexcept:
        return advance(cursor, record) and equal(record.key, contents(self.key))

    cdef inline size_t index_of_key(self) noexcept:
        cdef size_t low = 0, middle, high = len(self.lows)
        while high - low > 1:
            middle = (low + high) // 2
            if compare(contents(<Buffer>self.lows[middle]), contents(self.key)) <= 0:
                low = middle
            else:
                high = middle
        return low

    cdef Finder open_finder(self, size_t index):
        finder = Finder(self.open_run(index))
        if len(self.finders) - self.finders.count(None) >= MAX_OPEN:
            self.finders = [None] * len(self.lows)
        self.finders[index] = finder
        return finder
