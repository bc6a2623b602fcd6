"""Counting by record and by group, by example. test_labels.py has the options in combination."""

import gzip
import io
import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import cli, many_words, refusal, write

import fastmr
from fastmr.jobs.counting.words import WordJob

EVERY_WAY = [{"workers": 0}, {"workers": 0, "chunk_size": 1}, {"workers": 2, "chunk_size": 9}]
LOG = "ann /wiki/a 200 10\nbob /wiki/b 404 -\nann /x 200 5\nbob /wiki/a 200 7\ncy /x 200 0\n"
NOTES = [
    {"text": "Rain rain sun", "meta": {"year": 2019}, "lang": "en", "likes": 2, "new": True},
    {"text": "sun fog", "meta": {"year": 2020}, "lang": "en", "likes": 3, "new": False},
    {"text": "Regen", "meta": {"year": 2020}, "lang": "de", "likes": None, "new": False},
    {"text": "fog", "meta": None, "lang": "en", "likes": 1, "new": None},
]


def jsonl(rows, name="a.jsonl"):
    return write(name, "".join(json.dumps(row) + "\n" for row in rows))


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), "a.parquet")
    return "a.parquet"


def printed(*arguments, **options):
    return cli(*arguments, **options).stdout.decode().replace("\t", " ").splitlines()


@pytest.fixture(params=[jsonl, parquet])
def table(request):
    return request.param


@pytest.mark.parametrize("resources", EVERY_WAY)
def test_labels_may_be_nested_and_of_any_type(table, resources):
    def count(**options):
        return fastmr.word_count(table(NOTES), column="text", lower=True, **options, **resources)

    years = count(by="meta.year", where={"lang": "en"}, weight="likes", once_per_record=True)
    assert isinstance(years, fastmr.Groups)
    assert years == {"": {"fog": 1}, "2019": {"rain": 2, "sun": 2}, "2020": {"fog": 3, "sun": 3}}
    assert years.counters["map_input_records"] == 3
    for wanted in ({"meta.year": np.int64(2019)}, {"new": True}, {"new": np.True_}):
        assert count(where=wanted) == {"rain": 2, "sun": 1}
    assert count(by="lang", where={"lang": "fr"}) == {}


def test_a_float_is_found_however_its_table_spells_it(table):
    path = table([{"t": str(n), "n": n} for n in (3.0, 3.5, 13.0, -3.0, 30.0)])
    for n in (3.0, 3.5, np.float32(-3)):
        assert fastmr.word_count(path, column="t", where={"n": n}) == {str(n): 1}


def test_field_count_takes_each_item_of_a_list(table):
    path = table([{"tags": ["a", "A", "b"], "n": 2}, {"tags": ["a"], "n": 3}])
    options = {"column": "tags", "lower": True, "weight": "n"}
    assert fastmr.field_count(path, **options) == {"a": 7, "b": 2}
    assert fastmr.field_count(path, once_per_record=True, **options) == {"a": 5, "b": 2}


@pytest.mark.parametrize("kind", [list, iter, pd.Series, pl.Series, pa.array])
def test_strings_in_memory(kind):
    lines = LOG.splitlines()
    counts = fastmr.word_count(fastmr.texts(kind(["a A b", "a"])), lower=True, once_per_record=True)
    assert counts == {"a": 2, "b": 1}
    groups = fastmr.field_count(fastmr.texts(kind(lines)), 1, by=3, weight="last", workers=2)
    assert groups == {"200": {"ann": 15, "bob": 7}}


def test_a_result_is_a_source_of_lines():
    counts = fastmr.Counts({"a a b": 3, "a c": 4})
    assert fastmr.field_count(counts, 1, weight="last") == {"a": 7}
    assert fastmr.word_count(counts, once_per_record=True, prefix="a") == {"a": 2}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-f 1 --weight 4 --where 3=200", ["ann 15", "bob 7"]),
        ("-f 1 --where 2~^/wiki --where 3=200", ["ann 1", "bob 1"]),
        (r"-f last --where 1~^\p{Ll}{2}$", ["0 1"]),
        ("-f 1 --by 3", ["200 ann 2", "200 bob 1", "200 cy 1", "404 bob 1"]),
        ("-f 2 --by 1 --weight last --top 1", ["ann /wiki/a 10", "bob /wiki/a 7"]),
        ("-f 2 --by 3 --sort count --contains wiki", ["200 /wiki/a 2", "404 /wiki/b 1"]),
        ("-f 1 --by 3 --total", ["200 4", "404 1"]),
        ("-f 1 --by 3 --min-count 2", ["200 ann 2"]),
        ("--where 3=404", ["bob /wiki/b 404 - 1"]),
    ],
)
def test_the_flags_of_fields(flags, expected):
    assert printed("fields", "-", *flags.split(), input=LOG.encode()) == expected


def test_the_flags_of_words():
    write("in/a.txt", "A b\na b\n")
    write("in/b.txt.gz", gzip.compress(b"b c c"))
    first, second = (str(Path("in", name)) for name in ("a.txt", "b.txt.gz"))
    assert printed("in", "--by-file", "--lower", "--top", 1) == [f"{first} a 2", f"{second} c 2"]
    flags = "--ngrams", "1-2", "--vocabulary", write("wanted", "A B\n\nc\n"), "--lower"
    assert printed("in", *flags) == ["a b 2", "c 2"]
    assert printed("in", *flags, "--once-per-record", "--records", "file") == ["a b 1", "c 1"]
    cli(jsonl(NOTES), "--column", "text", "--by", "lang", "--prefix", "R", "-o", "out.csv")
    assert fastmr.load("out.csv") == {"de": {"Regen": 1}, "en": {"Rain": 1}}


@pytest.mark.parametrize("reading", [{}, {"limit": 9}, {"records": "paragraph"}])
def test_a_file_has_the_group_that_a_mapper_calls_its_path(reading):
    write("in/a.txt", "a")
    with open(write("b.txt", "b"), "rb") as file:
        groups = fastmr.word_count(["in", file], by_file=True, **reading)
    paths = fastmr.map_reduce(["in", "b.txt"], lambda line: [(fastmr.context().path, {line: 1})])
    assert groups == dict(paths)


@pytest.mark.parametrize(
    "source", [fastmr.texts(["a"]), io.BytesIO(b"a"), fastmr.Counts({"a": 1})], ids=type
)
def test_by_file_needs_files(source):
    with pytest.raises(ValueError, match="`by_file` needs files"):
        fastmr.word_count(source, by_file=True)


@pytest.mark.parametrize(
    ("arguments", "flags"),
    [
        ("words --by 1", "--by .*--column"),
        ("words --weight n", "--weight .*--column"),
        ("words --where a=b", "--where .*--column"),
        ("words --by a --by-file", "--by .*--by-file"),
        ("words --by-file --plot a.png", "--plot .*--by-file"),
        ("words --ngrams 3-2", "--ngrams"),
        ("words --ngrams 0-2", "--ngrams"),
        ("words --ngrams 1-", "--ngrams"),
        ("fields --by 0", "--by"),
        ("fields --by 1-2", "--by"),
        ("fields --weight bytes", "--column.*--weight"),
        ("fields --where 1", "--where"),
        ("fields --where 1~(", "--where"),
        ("fields --where 1=a --where 1=b", "--where"),
    ],
)
def test_usage_errors_name_the_flags(arguments, flags):
    assert re.search(flags, refusal(*arguments.split(), write("a.txt", "a"), status=2))


@pytest.mark.parametrize(
    "options",
    [
        {"where": "lang=en"}, {"where": {"lang": None}}, {"where": {"lang": ["en"]}},
        {"where": {None: "en"}}, {"where": {"lang": re.compile(b"en")}}, {"by": ["lang"]},
        {"by": ("lang",)}, {"by": 1}, {"weight": True}, {"vocabulary": "sun"}, {"vocabulary": [1]},
        {"ngrams": (1, 2, 3)}, {"ngrams": (1, None)},
    ],
    ids=str,
)  # fmt: skip
def test_options_of_the_wrong_kind(options):
    with pytest.raises(ValueError, match=f"`{min(options)}`"):
        fastmr.word_count(jsonl(NOTES), column="text", **options)


@pytest.mark.parametrize("option", ["by", "weight", "where"])
def test_a_name_must_be_there_and_hold_one_value(table, option):
    def count(job, source, name, **options):
        job(source, **{option: {name: "1"} if option == "where" else name}, **options)

    path = table([{"text": "a", "tags": ["1"], "meta": {"year": 1}}])
    for name, cause in {"tag": "no column 'tag'", "tags": "a list", "meta": "an object"}.items():
        with pytest.raises(fastmr.Error, match=f"^{path}.*{cause}"):
            count(fastmr.word_count, path, name, column="text", max_bad_records=9)
    with pytest.raises(fastmr.Error, match=r"a\.csv.*no column 'tag'"):
        count(fastmr.field_count, write("a.csv", "text,tags\na,1\n"), "tag", column="text")
    with pytest.raises(fastmr.Error, match=r"a\.log: no line has field 5"):
        count(fastmr.field_count, write("a.log", LOG), 5, field=1, max_bad_records=9)


def test_a_field_that_only_the_unwanted_lines_have():
    with pytest.raises(fastmr.Error, match="no line that `where` chooses has field 3"):
        fastmr.field_count(write("a.log", "a b c\nb c\n"), 3, where={1: "b"})


@pytest.mark.parametrize("resources", EVERY_WAY)
@pytest.mark.parametrize("weight", ["-1", "1.5", "+1", "1e3", "--", "١", str(2**63), "9" * 40])
def test_a_bad_weight_is_a_bad_record(weight, resources):
    log = write("a.log", f"a 1 y\n\nb {weight} n\nb {weight} y\nc 2 y\n")
    rows = [{"t": "a", "n": 1}, {"t": "b", "n": weight}, {"t": "c", "n": 2}]
    for path, line, options in [
        (log, 4, {"field": 1, "weight": 2, "where": {3: "y"}}),
        (jsonl(rows), 2, {"column": "t", "weight": "n"}),
    ]:
        message = re.escape(f"{path}, line {line}: the weight '{weight[:9]}")
        with pytest.raises(fastmr.Error, match=message):
            fastmr.field_count(path, **options, **resources)
        with pytest.warns(UserWarning, match=f"skipped 1 bad record: {message}"):
            counts = fastmr.field_count(path, max_bad_records=1, **options, **resources)
        assert (counts, counts.counters["bad_records"]) == ({"a": 1, "c": 2}, 1)
        assert fastmr.field_count(path, limit=1, **options, **resources) == {"a": 1}


@pytest.mark.parametrize("workers", [0, 2])
def test_a_bad_weight_counts_once_however_its_cell_is_shared_out(workers):
    path = write("a.csv", 't,n\n"' + "a\n" * 50 + '",x\nb,2\n')
    options = {"column": "t", "weight": "n", "records": "line", "max_bad_records": 1}
    with pytest.warns(UserWarning, match="skipped 1 bad record"):
        assert fastmr.word_count(path, tokens=str.split, workers=workers, **options) == {"b": 2}


@pytest.mark.parametrize("resources", EVERY_WAY)
def test_weights_cannot_overflow(resources):
    def count(text):
        return fastmr.field_count(write("a.log", text), 1, weight=2, **resources)

    assert count(f"a {2**62}\na {2**62 - 1}\n") == {"a": 2**63 - 1}
    for n_lines in (2, 4, 5000):
        with pytest.raises(fastmr.Error, match="`weight` adds come to more than"):
            count(f"a {2**62}\n" * n_lines)


@pytest.mark.parametrize("resources", EVERY_WAY)
def test_an_open_quote_is_placed(resources):
    path = write("a.csv", 'a,1\n\nb,2,"c\n')
    with pytest.raises(fastmr.Error, match=r"a\.csv, line 3: a quote is still open"):
        fastmr.field_count(path, 1, sep=",", quoted=True, where={1: "a"}, **resources)


@pytest.mark.parametrize("options", [{}, {"ngrams": (1, 2)}, {"vocabulary": ["1"], "lower": True}])
def test_a_tokenizer_that_fails_is_placed(options):
    path = jsonl([{"t": "1", "g": "a"}, {"t": "y", "g": "b"}, {"t": "x", "g": "a"}])
    with pytest.raises(fastmr.JobError, match=r"tokenizer failed on a\.jsonl, line 3: 'x'"):
        fastmr.word_count(
            path, column="t", by="g", where={"g": "a"}, tokens=lambda text: [str(int(text))],
            workers=0, **options,
        )  # fmt: skip


def test_icu_finds_the_words_of_scripts_without_spaces():
    text = "😀 東京に行きます。ภาษาไทย, Café 𠮷 café\n3.14 !"
    expected = Counter(["東京", "に", "行き", "ます", "ภาษา", "ไทย", "café", "𠮷", "café", "3.14"])
    assert fastmr.word_count(fastmr.texts([text]), tokens="icu", lower=True) == expected
    pairs = fastmr.word_count(write("a", "ภาษาไทย, ภาษาไทย"), tokens="icu", ngrams=2, workers=2)
    assert pairs == {"ภาษา ไทย": 2, "ไทย ภาษา": 1}


@pytest.mark.parametrize("tokens", ["icu", "jieba"])
def test_dictionary_tokenizers_take_the_options(tokens):
    path = jsonl([{"t": "我们，工作！我们 工作 A a", "g": 1}])
    options = {"ngrams": (1, 2), "vocabulary": ["我们 工作", "，", "a"], "once_per_record": True}
    groups = fastmr.word_count(path, column="t", by="g", tokens=tokens, lower=True, **options)
    assert groups == {"1": {"a": 1, "我们 工作": 1}}


@pytest.mark.parametrize("workers", [0, 2])
def test_groups_that_spill(workers):
    rows = [
        {"text": f"{line} {line.upper()}", "group": str(n % 7) * 500, "amount": n % 5}
        for n, line in enumerate(many_words(15_000, 50_000).splitlines())
    ]
    expected = Counter()
    for row in rows:
        expected.update({(row["group"], key): row["amount"] for key in row["text"].lower().split()})
    options = {"by": "group", "weight": "amount", "once_per_record": True, "lower": True}
    options |= {"column": "text", "memory": f"{8 * workers + 16}M", "workers": workers}
    job = WordJob(jsonl(rows), **options)
    with job.open_engine() as engine:
        assert len(job.count(engine)) > job.n_tasks_done
    groups = fastmr.word_count("a.jsonl", **options)
    assert {(name, key): n for name in groups for key, n in groups[name].items()} == +expected


def test_memory_follows_the_size_of_a_vocabulary():
    text = many_words(100_000, 10**5)
    job = WordJob(write("a.txt", text), ngrams=(1, 3), vocabulary=text.split()[:9], workers=0)
    with job.open_engine() as engine:
        assert sum(run.size for run in job.count(engine)) < 1000
