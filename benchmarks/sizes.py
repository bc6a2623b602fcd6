"""Times each feature at three sizes, as a command and in a running program: sizes.py [JOB...]

Each cell is the fastest peer's time over fastmr's. `--small` leaves out the largest size.
"""

import os
import shlex
import sys
import tempfile
import warnings
from functools import partial
from typing import NamedTuple

import corpora
import peers
import rows
from api import SIZES, median_time
from corpora import GB, KB, MB
from run import digest, measure

import fastmr

SIMPLE, GENERAL = peers.PATTERNS["pattern-simple"], peers.PATTERNS["pattern-general"]


class Feature(NamedTuple):
    title: str
    job: str  # as the peers know it
    options: dict
    suffix: str = ".txt"
    corpus_of: object = corpora.german_of
    level: str = ""  # of SIMD; the best by default


FEATURES = [
    Feature("words", "words", {}),
    Feature("top 10", "top", {"top": 10}),
    Feature("sorted by count", "by-count", {"sort": "count"}),
    Feature("words, no SIMD", "words", {}, level="portable"),
    Feature("`ascii`, lower-cased", "ascii-regex", {"tokens": "ascii", "lower": True}),
    Feature("`words`, lower-cased", "unicode", {"tokens": "words", "lower": True}),
    Feature("`chars`", "chars", {"tokens": "chars"}),
    Feature("bigrams", "bigrams", {"ngrams": 2}),
    Feature("words and bigrams", "1-2-grams", {"ngrams": (1, 2)}),
    Feature("once in a line", "once", {"once_per_record": True}),
    Feature("`matching`", "matching", {"matching": peers.MATCHING}),
    Feature("by paragraph", "paragraphs", {"records": "paragraph"}),
    Feature("the first field", "first", {"field": 1}),
    Feature("the last field", "last", {"field": "last"}),
    Feature("two fields", "two", {"field": "1,3"}),
    Feature(f"`{SIMPLE}`", "pattern-simple", {"pattern": SIMPLE}),
    Feature(f"`{GENERAL}`", "pattern-general", {"pattern": GENERAL}),
    Feature("`.gz`", "words", {}, ".txt.gz"),
    Feature("JSON Lines", "column", {"column": "text"}, ".jsonl"),
    Feature("CSV", "column", {"column": "text"}, ".csv"),
    Feature("Parquet", "column", {"column": "text"}, ".parquet"),
    Feature(
        "`chars`, GB18030",
        "chars",
        {"tokens": "chars", "encoding": "gb18030"},
        ".gb18030",
        corpora.chinese_of,
    ),
    Feature("`jieba`", "jieba", {"tokens": "jieba"}, ".txt", corpora.chinese_of),
    Feature('a mapper and `"sum"`', "sum", {}),
    Feature("`stream`, 2 reducers", "stream", {}),
]


def flag_for(name, value):
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, tuple):
        value = "-".join(map(str, value))
    return flag if value is True else shlex.quote(f"{flag}={value}")


def command_for(feature):
    if feature.job == "sum":
        return rows.ours(rows.SUM_JOB)
    flags = [flag_for(name, value) for name, value in feature.options.items()]
    return rows.ours(" ".join(["fields" if "field" in feature.options else "words", "$IN", *flags]))


def call(feature, path, output):
    if feature.job in ("top", "by-count"):
        peers.write(output, fastmr.word_count(path).most_common(feature.options.get("top")))
    elif feature.job == "sum":
        fastmr.map_reduce(path, peers.ones, "sum").save(output)
    else:
        count = fastmr.field_count if "field" in feature.options else fastmr.word_count
        count(path, **feature.options).save(output)


def peers_for(feature, size):
    """Those that have a chance of being the fastest."""
    if feature.job == "sum":
        return "loop"
    if feature.job == "jieba":
        return "counter"
    names = {10 * KB: "counter", 10 * MB: "counter clickhouse", GB: "clickhouse"}[size]
    return names + " polars" * (feature.job in ("unicode", *peers.PATTERNS) and size > 10 * KB)


def cells(feature, size, folder):
    corpus = feature.corpus_of(size, feature.suffix)
    os.environ["FASTMR_SIMD"] = feature.level
    if feature.job == "stream":
        times, _ = measure(rows.ROWS["stream"]._replace(corpus=corpus), None, 3, folder)
        return f"{times['sort pipeline'] / times['fastmr']:.2f}", "no API"
    others = rows.peers(peers_for(feature, size), feature.job)
    same = rows.ROWS["jieba"].same if feature.job == "jieba" else "bytes"
    row = rows.Row("", corpus, command_for(feature), others, same=same)
    times, _ = measure(row, None, 3, folder)
    ours = times.pop("fastmr")
    right = {name: seconds for name, seconds in times.items() if not isinstance(seconds, str)}
    if not right:
        return "no peer agrees", "no peer agrees"
    path, output = str(corpus()), f"{folder}/out.tsv"
    called = median_time(partial(call, feature, path, output))
    saved = digest(output, same)
    best = min(
        median_time(partial(getattr(peers, name), feature.job, output, path)) for name in right
    )
    assert saved == digest(output, same)
    return f"{min(right.values()) / ours:.2f}", f"{best / called:.2f}"


if __name__ == "__main__":
    os.environ.pop("PYTHONUNBUFFERED", None)
    warnings.filterwarnings("ignore", "skipped")
    jobs = set(sys.argv[1:]) - {"--small"}
    sizes = {name: n for name, n in SIZES.items() if n < GB or "--small" not in sys.argv}
    heads = [f"{way}, {size}" for way in ("Command", "API") for size in sizes]
    print("| Feature |", " | ".join(heads), "|\n|" + " --- |" * (len(heads) + 1))
    for chosen in FEATURES:
        if chosen.job in jobs or not jobs:
            with tempfile.TemporaryDirectory(dir=corpora.DATA) as temporary:
                pairs = [cells(chosen, n_bytes, temporary) for n_bytes in sizes.values()]
            by_command, by_call = zip(*pairs, strict=True)
            print("|", " | ".join([chosen.title, *by_command, *by_call]), "|", flush=True)
