"""`-reducer aggregate`: each key is `Function:id`, and the function reduces its values."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import reduce
from itertools import groupby
from operator import add, itemgetter

from ..._kernels.scan.scanners import LINE_CUTS
from ...errors import JobError, brief
from ...inputs.blocks import Text, blocks_of
lazy from ..._kernels.aliases import Data


def java_double(number: float) -> bytes:
    """Write a number as Java's Double.toString does."""
    if not math.isfinite(number):
        return b"NaN" if math.isnan(number) else b"-Infinity" if number < 0 else b"Infinity"
    if not number or 1e-3 <= abs(number) < 1e7:
        return repr(number).encode()
    exact = Decimal(repr(number)).normalize()
    first, *rest = map(str, exact.as_tuple().digits)
    return f"{'-' * (number < 0)}{first}.{''.join(rest) or 0}E{exact.adjusted()}".encode()


def histogram(values: Iterator[bytes]) -> bytes:
    """Count each value, and give the counts' number, min, median, max, mean and deviation."""
    seen: Counter[bytes] = Counter()
    for value in values:
        item, tab, n = value.rpartition(b"\t")
        seen[item if tab else value] += int(n) if tab else 1
    counts = sorted(seen.values())
    mean = sum(counts) / len(counts)
    deviation = math.sqrt(reduce(add, ((n - mean) ** 2 for n in counts)) / len(counts))
    whole = len(counts), counts[0], counts[len(counts) // 2], counts[-1]
    return b"%d\t%d\t%d\t%d\t%b\t%b" % (*whole, java_double(mean), java_double(deviation))


FUNCTIONS: dict[bytes, Callable[[Iterator[bytes]], bytes]] = {
    b"LongValueSum": lambda values: b"%d" % sum(map(int, values)),
    b"LongValueMax": lambda values: b"%d" % max(map(int, values)),
    b"LongValueMin": lambda values: b"%d" % min(map(int, values)),
    b"DoubleValueSum": lambda values: java_double(reduce(add, map(float, values), 0.0)),
    b"StringValueMax": max,
    b"StringValueMin": min,
    b"UniqValueCount": lambda values: b"%d" % len(set(values)),
    b"ValueHistogram": histogram,
}
BY_LOWER_CASE = {name.lower(): function for name, function in FUNCTIONS.items()}


def aggregate(chunks: Iterable[Data], *, separator: bytes, joiner: bytes) -> Iterator[bytes]:
    """Reduce sorted lines, and yield a line for each key."""
    blocks = (bytes(block.data) for block in blocks_of(Text(chunks), LINE_CUTS))
    rows = (line.partition(separator) for block in blocks for line in block.splitlines())
    for key, group in groupby(rows, itemgetter(0)):
        function, colon, name = key.partition(b":")
        try:
            if not colon or function.lower() not in BY_LOWER_CASE:
                raise ValueError(f"it must start with one of {b':, '.join(FUNCTIONS).decode()}:")
            yield name + joiner + BY_LOWER_CASE[function.lower()](map(itemgetter(2), group)) + b"\n"
        except ValueError as error:
            shown = brief(key.decode(errors="replace"))
            raise JobError(f"the aggregate reducer failed on the key {shown}: {error}") from None
