"""Times what is done with a result, beside the same on a Counter: api.py"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter

import corpora
import polars as pl

import fastmr


def median_time(operation):
    times = []
    while len(times) < 5 and sum(times) < 4:
        started = time.perf_counter()
        operation()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def python(code):
    return lambda: subprocess.run([sys.executable, "-c", code], check=True)


def operations(folder):
    """For each: ours, the peer's name, and the peer's."""
    counts = fastmr.word_count(corpora.dictionary())
    counter, frame = Counter(dict(counts.items())), pl.from_arrow(counts.to_arrow())
    keys = sorted(counter, key=hash)
    tiny, lines = corpora.tiny(), corpora.english_30().read_text("utf-8").splitlines()

    def new_name(suffix=""):
        return os.path.join(folder, os.urandom(4).hex() + suffix)

    def count_lines(lines):
        return Counter(word for line in lines for word in line.split())

    yield (
        "`import fastmr`",
        python("import fastmr"),
        "`import collections`",
        python("import collections"),
    )
    yield (
        "100 calls on 10 KB",
        lambda: [fastmr.word_count(tiny) for _ in range(100)],
        "Counter",
        lambda: [Counter(tiny.read_text().split()) for _ in range(100)],
    )
    yield (
        "`texts`, 30 MB",
        lambda: fastmr.word_count(fastmr.texts(lines)),
        "Counter",
        lambda: count_lines(lines),
    )
    for name, operation in {
        "`counts[key]`, each key in random order": lambda mapping: [mapping[key] for key in keys],
        "`dict(counts)`": dict,
        "`most_common(10)`": lambda mapping: mapping.most_common(10),
        "`most_common()`": lambda mapping: mapping.most_common(),
        "`a + b`": lambda mapping: mapping + mapping,
    }.items():
        yield name, lambda f=operation: f(counts), "Counter", lambda f=operation: f(counter)
    yield (
        "`dict(counts)`, beside another store of columns",
        lambda: dict(counts),
        "Polars",
        lambda: dict(zip(frame["key"].to_list(), frame["count"].to_list(), strict=True)),
    )
    yield "`to_pandas`", counts.to_pandas, "Polars", frame.to_pandas
    yield (
        "`save_parts`, 3 parts",
        lambda: counts.save_parts(new_name(), 3),
        "Polars, one file",
        lambda: frame.write_csv(new_name(), separator="\t"),
    )
    for suffix, write, read in (
        (
            ".tsv",
            {"separator": "\t", "quote_style": "never"},
            {"separator": "\t", "quote_char": None},
        ),
        (".csv", {}, {}),
        (".jsonl", {}, {}),
        (".parquet", {}, {}),
    ):
        kind = {".jsonl": "ndjson", ".parquet": "parquet"}.get(suffix, "csv")
        counts.save(ours := new_name(suffix))
        getattr(frame, f"write_{kind}")(theirs := new_name(suffix), **write)
        yield (
            f"`save`, {suffix}",
            lambda s=suffix: counts.save(new_name(s)),
            "Polars",
            lambda k=kind, w=write: getattr(frame, f"write_{k}")(new_name(), **w),
        )
        yield (
            f"`load`, {suffix}",
            lambda path=ours: fastmr.load(path),
            "Polars, with a sort",
            lambda k=kind, path=theirs, r=read: getattr(pl, f"read_{k}")(path, **r).sort("key"),
        )


def callers_share(folder):
    """Of the CPU time of counting the code corpus and saving the result."""
    before = os.times()
    fastmr.word_count(corpora.code()).save(os.path.join(folder, "code.tsv"))
    spent = [now - then for now, then in zip(os.times(), before, strict=True)]
    return sum(spent[:2]) / sum(spent[:4])


if __name__ == "__main__":
    print("| Operation | fastmr, ms | Peer, ms | Against it |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as temporary:
        for title, ours, peer, theirs in operations(temporary):
            mine, other = 1000 * median_time(ours), 1000 * median_time(theirs)
            print(
                f"| {title} | {mine:.0f} | {peer} {other:.0f} | {other / mine:.2f}x |", flush=True
            )
        print(f"\nThe caller's share of the CPU time: {callers_share(temporary):.1%}")
