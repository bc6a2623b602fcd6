"""Folds and filters keys on their way from the scanner to the result.

It is slow next to counting, so it is done once for each distinct key, after they are counted.
"""

cimport cython

from ..core.base cimport bytes_at, equal, u8
from ..core.memory cimport append, append_padded, contents, to_str, utf8_of
from ..core.simd cimport load_loops
from ..core.table cimport Entry, Ref, add_entry, entry_at, first_ref, key_of, next_ref
from ..runs.prefix cimport prefix_of, without_prefix
from .unicode cimport append_lower, is_ascii, normalize_word


cdef inline bint starts_with(const u8* text, Bytes start) noexcept nogil:
    return not start.size or equal(bytes_at(text, start.size), start)


cdef bint is_kept_by(keep, Bytes key) except -1 with gil:
    return bool(keep(to_str(key)))


@cython.final
cdef class KeyFilter:
    """Folds keys and chooses among them, taking the steps in the order of its arguments.

    `keep(key)` says whether one counts.
    """

    def __cinit__(
        self, *, lower=False, normalize=False, prefix="", suffix="", contains="",
        vocabulary=None, stopwords=(), keep=None,
    ):
        self.lower, self.normalize, self.keep = lower, normalize, keep
        self.vocabulary = vocabulary
        self.stopwords = Vocabulary(stopwords) if stopwords else None
        self.may_drop = bool(prefix or suffix or contains or vocabulary or stopwords or keep)
        self.prefix = Buffer(prefix.encode())
        self.suffix = Buffer(suffix.encode())
        self.contains = Buffer(contains.encode())
        self.loops = load_loops()
        self.folded = Buffer()

    cdef bint admits(self, Bytes key) noexcept nogil:
        """Say whether a folded key passes the tests that need no Python."""
        cdef Bytes prefix = contents(self.prefix), suffix = contents(self.suffix)
        return (
            key.size >= max(prefix.size, suffix.size)
            and starts_with(key.data, prefix)
            and starts_with(key.data + key.size - suffix.size, suffix)
            and (not self.contains.size or self.loops.find(key, contents(self.contains)) < key.size)
            and (self.vocabulary is None or self.vocabulary.has(key))
        )

    cdef int passes(self, Bytes* key) except -1 nogil:
        """Fold the key, which stays valid until the next call, and say whether it is kept."""
        self.folded.size = 0
        if self.normalize and not is_ascii(key[0]):
            self.fold_word(key[0])
            key[0] = contents(self.folded)
        elif self.lower:
            append_lower(self.folded, key[0])
            key[0] = contents(self.folded)
        if not self.admits(key[0]):
            return False
        if self.stopwords is not None and self.stopwords.has(key[0]):
            return False
        return self.keep is None or is_kept_by(self.keep, key[0])

    cdef int fold_word(self, Bytes key) except -1 with gil:
        cdef str word = normalize_word(to_str(key).lower() if self.lower else to_str(key))
        return append(self.folded, utf8_of(word))

    cdef Entries refine(self, Entries raw, bint is_grouped):
        """New entries in place of the raw ones. Keys that became equal are joined by the sort."""
        cdef Entries refined = Entries()
        cdef Ref ref = first_ref(raw)
        cdef const Entry* entry
        cdef Buffer prefixed = Buffer()
        cdef Bytes key, prefix
        for _ in range(raw.n_entries):
            entry = entry_at(raw.arena.data, ref)
            ref = next_ref(raw, ref)
            key = key_of(entry)
            prefix = prefix_of(key) if is_grouped else bytes_at(key.data, 0)
            key = without_prefix(key, prefix)
            if not self.passes(&key):
                continue
            if is_grouped:
                prefixed.size = 0
                append_padded(prefixed, prefix)
                append_padded(prefixed, key)
                key = contents(prefixed)
            add_entry(refined, key, entry.count)
        raw.clear()
        return refined
