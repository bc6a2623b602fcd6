"""Rows for what is done with a result. To time only the operations: rows_results.py [NAME...]

As a row, each operation is repeated, so that making the result is a small part of the time.
"""

import os
import statistics
import sys
import time
from functools import cache
from itertools import islice, pairwise

import corpora
from rows import Row

import fastmr

N_PAIRS = 600_000
N_REPEATS = 30


@cache
def counts():
    """Two results of 1.5 and 0.6 million keys."""
    return tuple(
        fastmr.word_count(corpus(), ngrams=2) for corpus in (corpora.english_30, corpora.english_10)
    )


@cache
def pairs():
    def bigrams(line):
        return ((bigram, 1) for bigram in pairwise(line.split()))

    found = fastmr.map_reduce(corpora.english_30(), bigrams, "sum")
    return fastmr.map_reduce(fastmr.texts(["once"]), lambda _: islice(found, N_PAIRS), workers=0)


def saving(suffix):
    return lambda: pairs().save(f"{corpora.DATA}/pairs-{os.getpid()}{suffix}")


STOPWORDS = [f"{one} {other}" for one in ("of", "in", "to") for other in ("the", "a", "be")]
OPERATIONS = {
    "a + b": lambda: counts()[0] + counts()[1],
    "a - b": lambda: counts()[0] - counts()[1],
    "a & b": lambda: counts()[0] & counts()[1],
    "a | b": lambda: counts()[0] | counts()[1],
    "filter by count": lambda: counts()[0].filter(min_count=2),
    "filter by text": lambda: counts()[0].filter(contains="e"),
    "filter by stopwords": lambda: counts()[0].filter(stopwords=STOPWORDS),
    "filter by pattern": lambda: counts()[0].filter(matching="^[a-z]+ing "),
    "filter in lower case": lambda: counts()[0].filter(lower=True),
    "list": lambda: list(pairs()),
    "to_arrow": lambda: pairs().to_arrow(),
    **{f"save {suffix}": saving(suffix) for suffix in (".tsv", ".csv", ".jsonl", ".parquet")},
}


def row(operation):
    """Compare counts with `a + b`, and pairs with `list`. The target is the inverse of a limit."""
    is_counts = operation.startswith(("a ", "filter"))
    title = "counts of bigrams" if is_counts else f"{N_PAIRS:,} pairs with tuple keys"
    peer = "a + b" if is_counts else "list"
    limit = 2 if is_counts else 2.5 if "parquet" in operation else 1.5
    command = "python $BENCHMARKS/rows_results.py --repeat '{}' && touch $OUT".format
    peers = {peer: command(peer)}
    return Row(f"{title}: {operation}", corpora.english_30, command(operation), peers, 1 / limit)


ROWS = {
    "-".join(["result", *operation.split()]): row(operation)
    for operation in OPERATIONS
    if operation not in ("a + b", "list")
}


def seconds(operation):
    started = time.perf_counter()
    operation()
    return time.perf_counter() - started


if __name__ == "__main__":
    is_row = sys.argv[1:2] == ["--repeat"]
    for name in sys.argv[1 + is_row :] or OPERATIONS:
        times = [seconds(OPERATIONS[name]) for _ in range(N_REPEATS if is_row else 5)]
        if not is_row:
            print(f"{name}: {1000 * statistics.median(times):.1f} ms")
    for path in corpora.DATA.glob(f"pairs-{os.getpid()}.*"):
        path.unlink()
