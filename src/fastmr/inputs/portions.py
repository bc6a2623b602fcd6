"""Splits that take some of the records of others, by their numbers."""

from collections.abc import Iterable, Iterator, Sequence

from .reader import Reader, RecordSplit, Split
lazy from .records import Records


class Head(RecordSplit):
    """The first records of all the input. The caller reads them, and stops there."""

    def __init__(self, splits: Sequence[Split], limit: int) -> None:
        self.splits, self.limit = splits, limit
        self.name, self.size, self.source_index = "the first records", -1, 0

    def records(self, reader: Reader) -> Iterator[Records]:
        batches = (records for split in self.splits for records in split.records(reader))
        return _between(batches, 0, self.limit)


class Share(RecordSplit):
    """One of `n` equal shares of a small split's records, so that a few slow ones are spread."""

    def __init__(self, whole: Split, number: int, n: int) -> None:
        self.whole, self.number, self.n = whole, number, n
        self.name, self.size, self.source_index = whole.name, whole.size // n, whole.source_index

    def __str__(self) -> str:
        return f"a part of {self.whole}"

    def records(self, reader: Reader) -> Iterator[Records]:
        total = sum(len(records.rows) for records in self.whole.records(reader.silent()))
        start, stop = (total * number // self.n for number in (self.number, self.number + 1))
        is_last = self.number == self.n - 1  # it reads to the end, where there may be no records
        yield from _between(
            self.whole.records(reader if is_last else reader.silent()), start, stop + is_last
        )

    def release(self) -> None:
        if self.number == self.n - 1:
            self.whole.release()


def _between(batches: Iterable[Records], start: int, stop: int) -> Iterator[Records]:
    """Yield a range of records, and take no batch that lies past it."""
    for records in batches if start < stop else ():
        n = len(records.rows)
        if start < n or not n:
            yield records.part(max(start, 0), stop)
        start, stop = start - n, stop - n
        if stop <= 0:
            return
