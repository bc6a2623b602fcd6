"""The same jobs in other tools: peers.py PEER JOB OUTPUT INPUT...

Each writes the TSV that fastmr does, and imports only what it needs.
"""

import os
import sys
from itertools import chain, pairwise

WORD = r"[\p{L}\p{N}_][\p{L}\p{M}\p{N}_]*(?:['’][\p{L}\p{M}\p{N}_]+)*"
PATTERNS = {
    "pattern": "[a-z]+ing",
    "pattern-simple": "[A-Z][a-z]+",
    "pattern-literal": "[A-Z][a-z]+ of [a-z]+",
    "pattern-general": r"[A-Z][a-z]+\s[A-Z][a-z]+",
}
MATCHING = "^[A-Z].*ung$"
TITLE = "^[^:]*:[^:]*:"
EXAMPLES = os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "examples")
LIMIT = 1 << 30  # for the trigrams


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def clickhouse(job, output, path):
    import chdb

    def regex(pattern):
        return quoted(pattern.replace("\\", "\\\\"))

    bigrams = "arrayMap((a, b) -> concat(a, ' ', b), arrayPopBack(t), arrayPopFront(t))"
    grams = "arrayJoin(arrayMap(s -> arrayStringConcat(s, ' '), arrayShingles(t, {n})))"
    key, where = {
        "ascii": ("arrayJoin(splitByNonAlpha(lower(line)))", "1"),
        "unicode": (f"arrayJoin(extractAll(lowerUTF8(line), {regex(WORD)}))", "1"),
        "ascii-regex": ("arrayJoin(extractAll(lower(line), '[0-9a-z_]+'))", "1"),
        "chars": ("arrayJoin(ngrams(line, 1))", "1"),
        "bigrams": (f"arrayJoin({bigrams})", "1"),
        "1-2-grams": (f"arrayJoin(arrayConcat(t, {bigrams}))", "1"),
        "once": ("arrayJoin(arrayDistinct(t))", "1"),
        "trigrams": (grams.format(n=3), "length(t) >= 3"),
        "titles": (f"replaceRegexpOne(line, '{TITLE}', '')", "endsWith(line, 'Engineering')"),
        "first": ("t[1]", "notEmpty(t)"),
        "last": ("t[-1]", "notEmpty(t)"),
        "two": ("concat(t[1], ' ', t[3])", "length(t) >= 3"),
        "lines": ("line", "notEmpty(trim(BOTH ' \\t' FROM line))"),
        "log": ("splitByChar(' ', line, 7)[7]", "1"),
        **{name: (f"arrayJoin(extractAll(line, {regex(p)}))", "1") for name, p in PATTERNS.items()},
    }.get(job, ("arrayJoin(t)", "1"))
    if path.endswith(".gb18030"):  # which it cannot read
        import subprocess

        with open(converted := f"{output}.txt", "wb") as file:
            subprocess.run(["iconv", "-f", "gb18030", "-t", "utf-8", path], stdout=file, check=True)
        path = converted
    source = f"file('{path}', 'LineAsString')"
    if job == "column":
        schema = ", 'JSONEachRow', 'text String'" * path.endswith(".jsonl")
        schema += ", 'CSVWithNames', 'id String, text String'" * path.endswith(".csv")
        source = f"(SELECT assumeNotNull(text) AS line FROM file('{path}'{schema}))"
    spaces = "".join(filter(str.isspace, map(chr, range(0x3001))))
    having = {
        "chars": f"HAVING position({quoted(spaces)}, k) = 0",
        "matching": f"HAVING match(k, {regex(MATCHING)})",
    }.get(job, "")
    order = {"top": "n DESC, k LIMIT 10", "by-count": "n DESC, k"}.get(job, "k")
    settings = "engine_file_truncate_on_insert = 1"
    if job == "trigrams":
        settings += (
            f", max_bytes_before_external_group_by = {LIMIT // 3}"
            f", max_bytes_before_external_sort = {LIMIT // 3}"
            ", max_bytes_ratio_before_external_sort = 0"
        )
    chdb.query(
        f"INSERT INTO FUNCTION file('{output}', 'TSVRaw') WITH splitByWhitespace(line) AS t "
        f"SELECT {key} AS k, count() AS n FROM {source} WHERE {where} "
        f"GROUP BY k {having} ORDER BY {order} SETTINGS {settings}"
    )


def duckdb(job, output, path):
    import duckdb

    tokens = "string_split(replace(replace(line, chr(9), ' '), chr(10), ' '), ' ')"
    key, where = {
        "ascii": ("unnest(regexp_extract_all(lower(line), '[0-9a-z_]+'))", "true"),
        "unicode": (f"unnest(regexp_extract_all(lower(line), {quoted(WORD)}))", "true"),
        "trigrams": (
            "unnest([t[i] || ' ' || t[i + 1] || ' ' || t[i + 2] FOR i IN range(1, len(t) - 1)])",
            "true",
        ),
        "titles": (f"regexp_replace(line, '{TITLE}', '')", "ends_with(line, 'Engineering')"),
        "log": ("split_part(line, ' ', 7)", "true"),
        **{
            name: (f"unnest(regexp_extract_all(line, '{p}'))", "true")
            for name, p in PATTERNS.items()
        },
    }.get(job, ("unnest(t)", "true"))
    source = (
        f"read_csv('{path}', columns = {{'line': 'VARCHAR'}}, delim = chr(1), quote = '', "
        f"escape = '', header = false, auto_detect = false, max_line_size = 30000000)"
    )
    if job == "column":
        source = f"(SELECT text AS line FROM '{path}')"
    duckdb.sql("SET preserve_insertion_order = false; SET enable_progress_bar = false")
    if job == "trigrams":
        duckdb.sql(f"SET memory_limit = '{LIMIT}B'; SET temp_directory = '{output}.spill'")
    order = "n DESC, k LIMIT 10" if job == "top" else "k"
    keys = f"SELECT {key} AS k FROM (SELECT line, {tokens} AS t FROM {source} WHERE {where})"
    duckdb.sql(
        f"COPY (SELECT k, count(*) AS n FROM ({keys}) WHERE k <> '' GROUP BY k ORDER BY {order}) "
        f"TO '{output}' (FORMAT csv, DELIMITER '\t', QUOTE '', ESCAPE '', HEADER false)"
    )


def polars(job, output, path):
    import polars as pl

    line = pl.col("line").str
    if job == "column":
        scan = pl.scan_parquet if path.endswith(".parquet") else pl.scan_ndjson
        lines = scan(path).select(line=pl.col("text").str.replace_all("\n", " ", literal=True))
    else:
        lines = pl.scan_lines(path, name="line")
    if job == "titles":
        keys = lines.filter(line.ends_with("Engineering")).select(k=line.replace(TITLE, ""))
    elif job == "log":
        keys = lines.select(k=line.splitn(" ", 8).struct.field("field_6"))
    else:
        lists = {
            "ascii": line.to_lowercase().str.extract_all("[0-9a-z_]+"),
            "unicode": line.to_lowercase().str.extract_all(WORD),
            **{name: line.extract_all(pattern) for name, pattern in PATTERNS.items()},
        }.get(job, line.replace_all("\t", " ", literal=True).str.split(" "))
        keys = lines.select(k=lists).explode("k").filter(pl.col("k") != "")
    counts = keys.group_by("k").len().sort("k")
    counts.sink_csv(output, separator="\t", include_header=False, quote_style="never")


def write(output, pairs):
    with open(output, "w", encoding="utf-8") as file:
        file.writelines(f"{key}\t{value}\n" for key, value in pairs)


def save(output, pairs):
    write(output, sorted(pairs))


def blocks(job, path):
    if path.endswith(".parquet"):
        import pyarrow.parquet

        yield from pyarrow.parquet.read_table(path, columns=["text"])["text"].to_pylist()
        return
    opener = open
    if path.endswith(".gz"):
        from gzip import open as opener
    with opener(path, "rt", encoding="gb18030" if path.endswith(".gb18030") else "utf-8") as file:
        if path.endswith(".csv"):
            import csv

            yield from (row["text"] for row in csv.DictReader(file))
        elif job == "column":
            import json

            yield from (json.loads(line)["text"] for line in file)
        while lines := file.readlines(1 << 16):
            yield "".join(lines)


def tokenizer(job):
    """From a block of lines to its keys."""
    if job == "jieba":
        from rjieba import cut

        return lambda block: (word for line in block.split("\n") for word in cut(line))
    if job in ("ascii-regex", "unicode", *PATTERNS):
        import re

        word = {"ascii-regex": "(?a)\\w+", "unicode": r"\w+(?:['’]\w+)*"}.get(job)
        findall = re.compile(word or PATTERNS[job].replace(r"\s", r"[^\S\n]")).findall
        return (lambda block: map(str.lower, findall(block))) if word else findall

    def rows(block):
        return filter(None, map(str.split, block.split("\n")))

    def bigrams(block):
        return (f"{a} {b}" for row in rows(block) for a, b in pairwise(row))

    return {
        "chars": lambda block: "".join(block.split()),
        "first": lambda block: (row[0] for row in rows(block)),
        "last": lambda block: (row[-1] for row in rows(block)),
        "two": lambda block: (f"{row[0]} {row[2]}" for row in rows(block) if len(row) > 2),
        "once": lambda block: chain.from_iterable(map(set, rows(block))),
        "bigrams": bigrams,
        "1-2-grams": lambda block: chain(block.split(), bigrams(block)),
    }.get(job, str.split)


def counter(job, output, path):
    from collections import Counter

    counts, tokenize = Counter(), tokenizer(job)
    for block in blocks(job, path):
        counts.update(tokenize(block))
    pairs = counts.items()
    if job == "jieba":
        pairs = (pair for pair in pairs if any(map(str.isalnum, pair[0])))
    if job == "matching":
        import re

        search = re.compile(MATCHING).search
        pairs = (pair for pair in pairs if search(pair[0]))
    if job in ("top", "by-count"):
        ranked = sorted(pairs, key=lambda pair: (-pair[1], pair[0]))
        return write(output, ranked[: 10 if job == "top" else None])
    return save(output, pairs)


def ones(line):
    for word in line.split():
        yield word, 1


def loop(job, output, path):
    totals = {}
    with open(path, encoding="utf-8") as file:
        for line in file:
            for key, value in ones(line):
                totals[key] = totals.get(key, 0) + value
    save(output, totals.items())


def postings(record):
    line, path = record
    for word in line.split():
        yield word, path


def index_entry(group):
    import json

    return group[0], json.dumps(sorted(set(group[1])))


def user_or_order(line):
    fields = line.rstrip("\n").split(",")
    yield fields[0], fields[1] if len(fields) == 2 else int(fields[2])


def joined(group):
    name = next(value for value in group[1] if isinstance(value, str))
    return f"{group[0]}\t{name}", sum(value for value in group[1] if value is not name)


GROUPING_JOBS = {"index": (postings, index_entry), "join": (user_or_order, joined)}


def dask_bag(job, output, *paths):
    import dask
    import dask.bag

    dask.config.set({"multiprocessing.chunksize": 1})
    lines = dask.bag.read_text(list(paths), blocksize="32MiB", include_path=job == "index")
    if job in GROUPING_JOBS:  # foldby, which its manual advises, in place of a full shuffle
        mapper, reducer = GROUPING_JOBS[job]

        def gather(values, pair):
            values = values or []
            values.append(pair[1])
            return values

        pairs = lines.map(mapper).flatten().foldby(0, gather, None, list.__add__, []).map(reducer)
    elif job == "words":
        pairs = lines.map(str.split).flatten().frequencies()
    else:
        pairs = lines.map(ones).flatten().foldby(0, lambda n, pair: n + pair[1], 0, int.__add__, 0)
    save(output, pairs.compute())


def spark_context():
    from pyspark import SparkConf, SparkContext

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = [("spark.ui.enabled", "false"), ("spark.driver.memory", "8g")]
    settings += [("spark.driver.maxResultSize", "0"), ("spark.python.worker.memory", "4g")]
    return SparkContext("local[*]", conf=SparkConf().setAll(settings))


def pyspark(job, output, *paths):
    with spark_context() as spark:
        lines = spark.textFile(",".join(paths))
        if job == "index":
            lines = spark.union([spark.textFile(p).map(lambda line, p=p: (line, p)) for p in paths])
        if job in GROUPING_JOBS:
            mapper, reducer = GROUPING_JOBS[job]
            pairs = lines.flatMap(mapper).groupByKey().map(reducer)
        else:
            pairs = lines.flatMap(ones).reduceByKey(int.__add__)
        save(output, pairs.collect())


def hadoop(job, output, path):
    import subprocess

    root = os.path.join(EXAMPLES, "..")
    jars, folder = f"{root}/build/tools/hadoop/*", os.path.dirname(output)
    if not os.path.exists(f"{folder}/Jobs.class"):
        subprocess.run(
            ["javac", "-cp", jars, "-d", folder, f"{root}/tests/acceptance/Jobs.java"], check=True
        )
    parts = f"{folder}/{os.getpid()}"
    subprocess.run(
        ["java", "-cp", f"{jars}:{folder}", "Jobs", "whitespace", path, parts, "1", ""], check=True
    )
    os.replace(f"{parts}/part-r-00000", output)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
