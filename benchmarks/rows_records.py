"""Rows for records other than lines: documents, nested columns, passages, rows and items."""

from itertools import chain

import corpora
import numpy as np
from corpora import GB, MB, corpus, fill, lines_of, numbers, vocabulary, zipf
from rows import Row, ours


def requests(*template):
    """Yield batches of lines, in which each name in the template stands for a drawn column."""
    random, n = np.random.default_rng(3), 200_000
    pages = vocabulary()[:20_000]
    draws = {
        "ID": lambda: numbers(random.integers(10**12, size=n)),
        "PAGE": lambda: zipf(random, pages, n),
        "STATUS": lambda: numbers(random.choice([200, 200, 200, 304, 404, 500], size=n)),
        "SIZE": lambda: numbers(random.integers(99_999, size=n)),
    }
    while True:
        yield lines_of(*(draws[part]() if part in draws else part for part in template))


def json_requests():
    return requests(
        '{"time":"2026-10-10T13:55:36Z","level":"info","id":', "ID",
        ',"req":{"method":"GET","path":"/wiki/', "PAGE", '","agent":"Mozilla/5.0 (X11; Linux)"},',
        '"status":', "STATUS", ',"bytes":', "SIZE", ',"tags":["web","eu"],"msg":"request served"}',
    )  # fmt: skip


@corpus("requests.jsonl")
def json_log(path):
    fill(path, json_requests(), GB)


@corpus("requests-200.jsonl")
def short_json_log(path):
    fill(path, json_requests(), 200 * MB)


@corpus("requests.csv")
def csv_log(path):
    rows = requests(
        "2026-10-10T13:55:36Z,", "ID", ",GET,/wiki/", "PAGE", ',"Mozilla/5.0 (X11, Linux)",',
        "STATUS", ",", "SIZE",
    )  # fmt: skip
    fill(path, chain([b"time,id,method,path,agent,status,bytes\n"], rows), 200 * MB)


def peers(names, job):
    return {
        name: f"python $BENCHMARKS/record_peers.py {name} {job} $OUT $IN" for name in names.split()
    }


BY_LINE = {"by line": ours("$IN")}
ROWS = {
    "10-grams": Row(
        "the ten commonest 10-grams of the documents",
        corpora.documents,
        ours("$IN --column text --ngrams 10 --top 10"),
        peers("clickhouse", "10-grams"),
        4,
    ),
    "nested": Row(
        "a nested column of JSON logs, 1 GB",
        json_log,
        ours("fields $IN --column req.path"),
        peers("clickhouse duckdb polars", "nested"),
        2,
    ),
    "paragraphs": Row(
        "prose by paragraph", corpora.prose, ours("$IN --records paragraph"), BY_LINE, 1 / 1.3
    ),
    "record-start": Row(
        "prose by `record_start`",
        corpora.prose,
        ours(r"$IN --record-start 'came to pass\b'"),
        BY_LINE,
        1 / 1.3,
    ),
    "json-rows": Row(
        "a mapper over rows of JSON Lines, 200 MB",
        short_json_log,
        peers("fastmr", "rows")["fastmr"],
        peers("loop", "rows"),
        3,
    ),
    "csv-rows": Row(
        "a mapper over rows of CSV, 200 MB",
        csv_log,
        peers("fastmr", "rows")["fastmr"],
        peers("loop", "rows"),
        3,
    ),
    "items": Row(
        "a mapper over ten million items",
        corpora.tiny,
        peers("fastmr", "items")["fastmr"],
        peers("loop", "items"),
        1,
    ),
}
