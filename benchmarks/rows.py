"""What is timed. Commands are for bash, with the input in $IN and the output going to $OUT."""

from typing import NamedTuple

import corpora
from peers import PATTERNS

SQL = "clickhouse duckdb polars"
API = 'python -c "import sys, fastmr; fastmr.word_count(sys.argv[1]).save(sys.argv[2])" $IN $OUT'
STREAM = "-mapper $EXAMPLES/streaming/mapper.py -reducer $EXAMPLES/streaming/reducer.py"
PIPELINE = "$EXAMPLES/streaming/mapper.py < $IN | LC_ALL=C sort | $EXAMPLES/streaming/reducer.py"
TITLES = "fields $IN -f 3- --sep : --suffix Engineering"
SUM_JOB = "run $BENCHMARKS/sum_job.py $IN"


class Row(NamedTuple):
    title: str
    corpus: object
    ours: str
    peers: dict
    target: float | None = None  # the least that the best peer's time over ours should be
    # What a peer's output must share with ours: "bytes"; "lines", in any order; "Chinese", the
    # lines of Chinese words; or "nothing", where the inputs differ.
    same: str = "bytes"


def ours(arguments):
    return f"fastmr {arguments} -o $OUT"


def peers(names, job, inputs="$IN"):
    return {
        name: f"python $BENCHMARKS/peers.py {name} {job} $OUT {inputs}" for name in names.split()
    }


def reading(path, is_piped):
    return f"cat {path} | {ours('-')}" if is_piped else ours(path)


def streamed(n_reducers):
    flags = f"-input $IN -output $OUT.parts -numReduceTasks {n_reducers} {STREAM}"
    return f"fastmr stream {flags} && cat $OUT.parts/part-* > $OUT && rm -r $OUT.parts"


PLAIN = ours("$IN")
KEY_ORDERS = {
    "sorted": "sorted keys",
    "prefixes": "keys with one long prefix",
    "misleading": "keys whose first are no guide",
}
ORDERS = "$IN/users.csv $IN/orders.csv"
ROWS = {
    "prose": Row("prose, 1 GB", corpora.prose, PLAIN, peers(f"{SQL} counter hadoop", "words"), 7),
    "dictionary": Row("dictionary, 1 GB", corpora.dictionary, PLAIN, peers(SQL, "words"), 7),
    "code": Row("code, 1 GB", corpora.code, PLAIN, peers(SQL, "words"), 5),
    "russian": Row("Russian, 1 GB", corpora.russian, PLAIN, peers("clickhouse", "words"), 7),
    "api": Row("code, 1 GB, through the API", corpora.code, API, peers("clickhouse", "words"), 5),
    "top": Row("code, top 10", corpora.code, ours("$IN --top 10"), peers("clickhouse", "top"), 5),
    "lines": Row(
        "the whole lines of code", corpora.code, ours("fields $IN"), peers("clickhouse", "lines"), 4
    ),
    "documents": Row(
        "documents, 183 MB of JSON Lines",
        corpora.documents,
        ours("$IN --column text"),
        peers("clickhouse", "column"),
        4,
    ),
    "german": Row("German, 1 GB", corpora.german, PLAIN, peers("clickhouse", "words"), 6.5),
    "by-count": Row(
        "code, sorted by count",
        corpora.code,
        ours("$IN --sort count"),
        peers("clickhouse", "by-count"),
    ),
    "30mb": Row("30 MB", corpora.english_30, PLAIN, peers(SQL, "words"), 2.5),
    "book": Row("1 MB", corpora.book, PLAIN, peers("counter clickhouse", "words"), 1),
    "tiny": Row("10 KB", corpora.tiny, PLAIN, peers("counter clickhouse", "words")),
    "workers": Row(
        "prose, 2 workers",
        corpora.prose,
        ours("$IN --workers 2"),
        {"1 worker": ours("$IN --workers 1")},
        1.8,
    ),
    "portable": Row(
        "prose, no SIMD",
        corpora.prose,
        f"FASTMR_SIMD=portable {PLAIN}",
        peers("clickhouse", "words"),
    ),
    "ascii": Row(
        "`ascii`, lower-cased, prose",
        corpora.prose,
        ours("$IN --tokens ascii --lower"),
        peers("clickhouse polars", "ascii"),
        6,
    ),
    "english": Row(
        "`words`, lower-cased, English, 250 MB",
        corpora.english_250,
        ours("$IN --tokens words --lower"),
        peers(SQL, "unicode"),
        6,
    ),
    "cyrillic": Row(
        "`words`, lower-cased, Russian, 250 MB",
        corpora.russian_250,
        ours("$IN --tokens words --lower"),
        peers(SQL, "unicode"),
        6,
    ),
    "chars": Row(
        "`chars`, Chinese, 250 MB",
        corpora.chinese,
        ours("$IN --tokens chars"),
        peers("clickhouse", "chars"),
        3,
    ),
    "bigrams": Row(
        "bigrams, 250 MB",
        corpora.english_250,
        ours("$IN --ngrams 2"),
        peers("clickhouse", "bigrams"),
        5,
    ),
    "titles": Row(
        "titles by suffix, 22 M lines", corpora.index, ours(TITLES), peers(SQL, "titles"), 3
    ),
    "log": Row(
        "a field of a log, 1 GB",
        corpora.access_log,
        ours("fields $IN -f 7"),
        peers(SQL, "log"),
        2.5,
    ),
    **{
        name: Row(
            f"`{pattern}`, 250 MB",
            corpora.english_250,
            ours(f"$IN --pattern '{pattern}'"),
            peers(SQL, name),
            1 if name == "pattern" else None,
        )
        for name, pattern in PATTERNS.items()
    },
    "jieba": Row(
        "`jieba`, 30 MB",
        corpora.chinese_30,
        ours("$IN --tokens jieba"),
        peers("counter", "jieba"),
        1.7,
        "Chinese",  # jieba alone breaks up the words of other scripts
    ),
    "gb18030": Row(
        "`chars`, GB18030, 188 MB",
        corpora.chinese_gb18030,
        ours("$IN --tokens chars --encoding gb18030"),
        {
            "iconv, clickhouse": "iconv -f gb18030 -t utf-8 $IN > $OUT.txt && "
            + peers("clickhouse", "chars", "$OUT.txt")["clickhouse"]
        },
    ),
    "gzip": Row(
        "one `.gz`, 500 MB of text", corpora.english_gz, PLAIN, peers("clickhouse", "words"), 2
    ),
    "bzip2": Row(
        "titles in one `.bz2`, 125 MB of text",
        corpora.index_bz2,
        ours(f"{TITLES} --total"),
        {"lbzip2, rg": "lbzip2 -dc $IN | rg -c 'Engineering$' > $OUT"},
        2,
    ),
    "parquet": Row(
        "a Parquet column, 500 MB",
        corpora.parquet,
        ours("$IN --column text"),
        peers(SQL, "column"),
        2,
    ),
    "jsonl": Row(
        "a JSON Lines column, 500 MB",
        corpora.json_lines,
        ours("$IN --column text"),
        peers(SQL, "column"),
        2,
    ),
    "small-files": Row(
        "50,000 small files",
        corpora.small_files,
        PLAIN,
        {"cat, then one file": f"find $IN -type f | xargs cat > /dev/null && {ours('$IN.txt')}"},
        1 / 1.5,
    ),
    "stdin": Row(
        "prose through a pipe", corpora.prose, f"cat $IN | {ours('-')}", {"the file": PLAIN}, 0.5
    ),
    "index": Row(
        "an inverted index, 250 MB",
        corpora.volumes,
        ours("run $EXAMPLES/inverted_index_job.py $IN/*"),
        peers("dask_bag pyspark", "index", "$IN/*"),
        3,
    ),
    "join": Row(
        "a join, 250 MB",
        corpora.orders,
        ours(f"run $EXAMPLES/join_job.py {ORDERS}"),
        peers("dask_bag pyspark", "join", ORDERS),
        3,
    ),
    "stream": Row(
        "`stream`, 2 reducers, 250 MB",
        corpora.english_250,
        streamed(2),
        {"sort pipeline": f"{PIPELINE} > $OUT"},
        2,
        "lines",
    ),
    "stream-1": Row(
        "`stream`, 1 reducer, 250 MB",
        corpora.english_250,
        streamed(1),
        {"sort pipeline": f"{PIPELINE} > $OUT"},
    ),
    "128m": Row(
        "code at `--memory 128M`",
        corpora.code,
        ours("$IN --memory 128M --workers 2"),
        {"no limit": PLAIN},
        0.5,
    ),
    "trigrams": Row(
        "trigrams at `--memory 1G`, 10 GB",
        corpora.phrases,
        ours("$IN --ngrams 3 --memory 1G"),
        peers("clickhouse duckdb", "trigrams"),
        2.5,
    ),
    "10gb": Row(
        "prose, 10 GB", corpora.prose_10, PLAIN, {"1 GB": ours("${IN/-10/}")}, 0.1, "nothing"
    ),
    "one-line": Row(
        "2 GB in one line", corpora.one_line, PLAIN, {"1 worker": ours("$IN --workers 1")}
    ),
    **{
        f"{name}{'-piped' * is_piped}": Row(
            f"{title}{', through a pipe' * is_piped}",
            corpora.key_orders,
            reading(f"$IN/{name}.txt", is_piped),
            {"random keys": reading("$IN/random.txt", is_piped)},
            0.5,
            "nothing",
        )
        for name, title in KEY_ORDERS.items()
        for is_piped in (False, True)
    },
    "collisions": Row(
        "keys that are hard to hash and sort",
        corpora.hard_keys,
        ours("$IN/hard.txt"),
        {"random keys": ours("$IN/random.txt")},
        1 / 3,
        "nothing",
    ),
}
