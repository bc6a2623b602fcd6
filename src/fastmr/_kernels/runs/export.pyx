"""Reads the keys and counts of runs, as Python objects or as columns."""

from cpython.object cimport PyObject

from ..core.base cimport Bytes, bytes_at, cell_at, compare, i64, load64
from ..core.memory cimport Buffer, append_padded, reserve, to_str
from .prefix cimport enters_group, without_prefix
from .run cimport Cursor, Record, Run, RunWriter, advance, put_key

cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void* container)


def keys(Run run not None):
    cdef Cursor cursor = run.cursor()
    cdef Record record
    while advance(&cursor, &record):
        yield to_str(record.key)


def counts(Run run not None):
    cdef Cursor cursor = run.cursor()
    cdef Record record
    while advance(&cursor, &record):
        yield record.count


def items(Run run not None):
    cdef Cursor cursor = run.cursor()
    cdef Record record
    while advance(&cursor, &record):
        item = to_str(record.key), record.count
        PyObject_GC_UnTrack(<PyObject*>item)  # it can be in no cycle, and there may be millions
        yield item


def columns(Run run not None, *, bint drop_prefixes=False):
    """Return Arrow's buffers: the offsets of the keys, their text, and the counts."""
    cdef Buffer offsets = Buffer(), text = Buffer(), numbers = Buffer()
    cdef i64* ends = <i64*>reserve(offsets, 8 * run.n_records + 8)
    cdef i64* counted = <i64*>reserve(numbers, 8 * run.n_records)
    cdef Cursor cursor = run.cursor()
    cdef Record record
    cdef Bytes prefix = bytes_at(NULL, 0)
    cdef size_t i = 0
    with nogil:
        reserve(text, run.size)
        ends[0] = 0
        while advance(&cursor, &record):
            if drop_prefixes:
                enters_group(record.key, &prefix)
            append_padded(text, without_prefix(record.key, prefix))
            counted[i] = record.count
            i += 1
            ends[i] = text.size
    offsets.size, numbers.size = 8 * i + 8, 8 * i
    return offsets, text, numbers


def from_columns(offsets, text, numbers):
    """Return the run that `columns` gave these buffers for."""
    cdef Buffer ends = Buffer(offsets), padded = Buffer(text), counted = Buffer(numbers)
    cdef RunWriter out = RunWriter()
    cdef size_t at
    for at in range(0, counted.size, 8):
        put_key(out, cell_at(padded.data, ends.data + at), load64(counted.data + at), 0)
    return out.finish()


def same_counts(left, right):
    """Say whether two sequences of runs hold the same records, however they are cut."""
    cdef Run run, other
    cdef Cursor cursor, other_cursor = Cursor(NULL, NULL)
    cdef Record record, other_record
    others = iter(right)
    for run in left:
        cursor = run.cursor()
        while advance(&cursor, &record):
            while not advance(&other_cursor, &other_record):
                other = next(others, None)
                if other is None:
                    return False
                other_cursor = other.cursor()
            if record.count != other_record.count or compare(record.key, other_record.key):
                return False
    return other_cursor.at == other_cursor.end and not any([run.n_records for run in others])
