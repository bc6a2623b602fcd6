"""Knows which column of a matrix each term has."""

cimport cython
from cpython.unicode cimport PyUnicode_AsEncodedString, PyUnicode_DecodeUTF8

from ..core.base cimport bytes_at, equal, prefetch, u64
from ..core.memory cimport Buffer, append, contents, utf8_of
from ..core.simd cimport BATCH, Link
from ..core.table cimport (
    Entries, Ref, add_entry, draw_secrets, entry_at, first_ref, hash_key, key_of, next_ref,
)
from ..runs.run cimport Cursor, Record, Run, advance

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(text)


cdef inline str decoded(Bytes term):
    return PyUnicode_DecodeUTF8(<const char*>term.data, term.size, "surrogatepass")


cdef Bytes encoded(term, Buffer padded) except *:
    """Return a term's UTF-8, without leaving a copy of it in the `str`."""
    padded.size = 0
    if isinstance(term, str) and PyUnicode_IS_ASCII(term):
        append(padded, utf8_of(term))
    else:
        utf8 = PyUnicode_AsEncodedString(term, "utf-8", "surrogatepass")
        append(padded, bytes_at(<bytes>utf8, len(utf8)))
    return contents(padded)


cdef class Columns:
    """The base of those that know. They never change, so threads can share them."""

    cdef int find(self, const Bytes* terms, size_t n, u32* out) except -1 nogil:
        """Write the columns of up to BATCH terms, with NO_COLUMN for an unknown one."""


@cython.final
cdef class Mapped(Columns):
    """Takes the columns from a dict. That needs the GIL, so once it is busy it makes a copy."""

    cdef object mapping
    cdef size_t n_asked
    cdef Terms copy

    def __cinit__(self, mapping):
        self.mapping = mapping

    def __reduce__(self):
        return Mapped, (self.mapping,)

    def __len__(self):
        return len(self.mapping)

    cdef int find(self, const Bytes* terms, size_t n, u32* out) except -1 nogil:
        if self.look_up(terms, n, out):
            return 0
        return self.copy.find(terms, n, out)

    cdef bint look_up(self, const Bytes* terms, size_t n, u32* out) except -1 with gil:
        """Find the columns in the dict, or return False if there is a copy."""
        cdef size_t i
        if self.copy is None and self.n_asked > <size_t>len(self.mapping) // 16 + BATCH:
            copy = Terms.of_mapping(self.mapping)
            if self.copy is None:  # else another thread has been quicker, and is using its own
                self.copy = copy
        if self.copy is None:
            self.n_asked += n
            get, missing = self.mapping.get, NO_COLUMN
            for i in range(n):
                out[i] = get(decoded(terms[i]), missing)
        return self.copy is None


@cython.final
cdef class Terms(Columns):
    """Numbers distinct terms in their order. It is far quicker to make than a dict, and smaller."""

    cdef Entries entries  # each has its column in place of a count
    cdef Buffer links  # open addressing with linear probing
    cdef size_t mask
    cdef u64 secrets[4]

    def __cinit__(self, terms=()):
        cdef Buffer padded = Buffer()
        self.entries, self.links = Entries(), Buffer()
        draw_secrets(self.secrets, 4)
        for term in terms:
            self.add(encoded(term, padded))
        self.build_index()

    @staticmethod
    cdef Terms of_mapping(mapping):
        """Return one that is only good for `find`, since its columns may be in any order."""
        cdef Terms terms = Terms()
        cdef Buffer padded = Buffer()
        for term, column in mapping.items():
            if isinstance(term, str):
                add_entry(terms.entries, encoded(term, padded), column)
        terms.build_index()
        return terms

    @staticmethod
    def taken_from(list runs, *, u64 most):
        """Return the keys of runs that follow one another, but for those with a count over `most`.

        It empties the list as it goes, which frees them.
        """
        cdef Terms terms = Terms()
        cdef Cursor cursor
        cdef Record record
        cdef Run run
        while runs:
            run = Run(runs.pop(0))
            cursor = run.cursor()
            while advance(&cursor, &record):
                if record.count <= most:
                    terms.add(record.key)
        run = None
        terms.build_index()
        return terms

    def chosen(self, const unsigned char[:] is_chosen):
        """Return some of the terms, given a truth value for each."""
        cdef Terms terms = Terms()
        cdef Ref ref = first_ref(self.entries)
        cdef size_t column
        for column in range(self.entries.n_entries):
            if is_chosen[column]:
                terms.add(self.term_at(ref))
            ref = next_ref(self.entries, ref)
        terms.build_index()
        return terms

    def __reduce__(self):
        return Terms, (list(self),)

    def __len__(self):
        return self.entries.n_entries

    def __iter__(self):
        cdef Ref ref = first_ref(self.entries)
        for _ in range(self.entries.n_entries):
            yield decoded(self.term_at(ref))
            ref = next_ref(self.entries, ref)

    cdef int find(self, const Bytes* terms, size_t n, u32* out) except -1 nogil:
        cdef u32 hashes[BATCH]
        cdef size_t i
        cdef Ref ref
        for i in range(n):
            hashes[i] = hash_key(terms[i], self.secrets)
            prefetch(self.link_at(hashes[i]))
        for i in range(n):
            prefetch(entry_at(self.entries.arena.data, self.link_at(hashes[i]).ref))
        for i in range(n):
            ref = self.link_of(terms[i], hashes[i]).ref
            out[i] = entry_at(self.entries.arena.data, ref).count if ref else NO_COLUMN
        return 0

    cdef inline int add(self, Bytes term) except -1 nogil:
        add_entry(self.entries, term, self.entries.n_entries)
        return 0

    cdef int build_index(self) except -1 nogil:
        cdef size_t i, n, n_left = self.entries.n_entries, n_links = 16
        while 2 * n_links < 3 * n_left:
            n_links *= 2
        self.links.reset_to_zeros(n_links * sizeof(Link))
        self.mask = n_links - 1
        cdef Link batch[BATCH]
        cdef Ref ref = first_ref(self.entries)
        while n_left:
            n = min(n_left, <size_t>BATCH)
            n_left -= n
            for i in range(n):
                batch[i] = Link(hash_key(self.term_at(ref), self.secrets), ref)
                prefetch(self.link_at(batch[i].hash))
                ref = next_ref(self.entries, ref)
            for i in range(n):
                self.link_of(self.term_at(batch[i].ref), batch[i].hash)[0] = batch[i]
        return 0

    cdef inline Bytes term_at(self, Ref ref) noexcept nogil:
        return key_of(entry_at(self.entries.arena.data, ref))

    cdef inline Link* link_at(self, size_t place) noexcept nogil:
        return <Link*>self.links.data + (place & self.mask)

    cdef inline Link* link_of(self, Bytes term, u32 hashed) noexcept nogil:
        """Return the term's link, or else the free one that it would take."""
        cdef size_t place = hashed
        cdef Link* link = self.link_at(place)
        while link.ref and not (link.hash == hashed and equal(term, self.term_at(link.ref))):
            place += 1
            link = self.link_at(place)
        return link
