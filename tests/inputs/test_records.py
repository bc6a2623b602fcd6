"""What a record is, and what happens to one that cannot be read."""

import gzip
import io
import json
import os
import time
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import cli, python, refusal, write

import fastmr

CHAT = {"messages": [{"by": "user", "content": "hello\nworld"}, {"by": "bot", "content": "hi"}]}
EVERY_WAY = [{"workers": 0}, {"workers": 0, "chunk_size": 1}, {"workers": 2, "chunk_size": 9}]


def jsonl(name, *rows):
    return write(name, "".join(json.dumps(row) + "\n" for row in rows))


def parquet(name, *rows):
    pq.write_table(pa.Table.from_pylist(rows), name)
    return name


def mapped(source, **options):
    result = fastmr.map_reduce(source, lambda record: [(0, record)], **{"workers": 0} | options)
    return [record for _, record in result]


@pytest.fixture(params=[jsonl, parquet])
def table(request):
    """Saves rows in a format that has lists and objects."""
    return lambda *rows: request.param(f"a.{request.param.__name__}", *rows)


def test_a_list_gives_its_items(table):
    path = table({"tokens": ["red", None, "fox"], "n": 1}, {"tokens": [], "n": 2})
    assert cli(path, "--column", "tokens").stdout == b"fox\t1\nred\t1\n"
    assert fastmr.field_count(path, column="tokens") == {"fox": 1, "red": 1}
    assert fastmr.word_count(path, column="tokens", ngrams=2) == {"red fox": 1}
    assert mapped(path, column="tokens") == ["red\nfox"]
    keys = fastmr.field_count(path, column=["n", "tokens"])
    assert keys == {"1\tred": 1, "1\tfox": 1, "2\t": 1}


def test_an_object_is_an_error_that_lists_its_keys(table):
    path = table(CHAT)
    with pytest.raises(fastmr.Error, match=r"\['by', 'content'\].*messages.content"):
        fastmr.word_count(path, column="messages", tokens="words")
    counts = fastmr.word_count(path, column="messages.content", tokens="words")
    assert counts == {"hello": 1, "world": 1, "hi": 1}


def test_a_column_with_that_very_name_comes_first(table):
    assert mapped(table({"a": {"b": "nested"}, "a.b": "plain"}), column="a.b") == ["plain"]
    path = table({"meta": {"year": 2019}}, {"meta": None})
    assert mapped(path, column="meta.year") == ["2019"]
    with pytest.raises(fastmr.Error, match=r"no column 'meta.yaer'.*'meta.year'"):
        mapped(path, column="meta.yaer")


def test_several_columns(table):
    path = table({"a": "x", "b": "y"}, {"a": None, "b": "z"}, {"a": None, "b": None})
    assert mapped(path, column=["a", "b"]) == ["x\ny", "z"]
    assert cli("fields", path, "--column", "b", "--column", "a").stdout == b"y\tx\t1\nz\t\t1\n"


def test_numbers_count_as_they_are_written():
    path = write("a.jsonl", '{"v": 1.10}\n{"v": NaN}\n{"v": true}\n{"v": -1E3}')
    assert fastmr.field_count(path, column="v") == {"1.10": 1, "true": 1, "-1E3": 1}
    path = parquet("a.parquet", {"v": 1.5}, {"v": float("nan")})
    assert fastmr.field_count(path, column="v") == {"1.5": 1}


@pytest.mark.parametrize("resources", EVERY_WAY)
def test_two_objects_on_one_line(resources):
    path = write("a.jsonl", '{"t": "a"}\n{"t": "b"} {"t": "c"}\n{"t": "d"}\n')
    with pytest.raises(fastmr.Error, match=r"a.jsonl, line 2: .*more follows the object"):
        fastmr.word_count(path, column="t", **resources)


@pytest.mark.parametrize("name", ["b.jsonl", "b.csv", "b.parquet"])
def test_a_file_without_the_column_is_named(name):
    jsonl("in/a.jsonl", {"text": "a"})
    write("in/empty.jsonl", "")
    if name == "b.csv":
        write(f"in/{name}", "id,content\n1,b\n")
    else:
        (jsonl if name == "b.jsonl" else parquet)(f"in/{name}", {"content": "b"})
    with pytest.warns(UserWarning, match=f"no column 'text' in in.{name}$"):
        assert fastmr.word_count("in", column="text") == {"a": 1}
    with pytest.raises(fastmr.Error, match=r"no column 'body'.*\['text', .*'content'\]"):
        fastmr.word_count("in", column="body")


def test_a_csv_cell_of_two_lines_is_one_record():
    path = write("a.csv", 'id,addr\n1,"1 Main St\nSpringfield"\n')
    assert cli("fields", path, "--column", "addr", "--total").stdout.strip() == b"1"
    assert len(fastmr.field_count(path, column="addr", records="line")) == 2


def test_a_tsv_cell_that_a_spreadsheet_quoted():
    path = write("a.tsv", 'id\ttext\n1\t"say ""hi"" now"\n')
    line = refusal(path, "--column", "text")
    assert "a.tsv, line 2" in line
    assert "--format 'csv'" in line
    assert mapped(path, column="text", format="csv") == ['say "hi" now']
    assert mapped(path, column="text", format="tsv") == ['"say ""hi"" now"']


@pytest.mark.parametrize("options", [{}, {"chunk_size": 999, "workers": 2}, {"records": "row"}])
def test_half_a_surrogate_pair(options):
    path = jsonl("a.jsonl", *[{"text": "a\nb\nc"}] * 900, {"text": "ok \ud83d"})
    with pytest.raises(fastmr.Error, match=r"^a.jsonl, line 901: .*half of a surrogate pair"):
        mapped(path, column="text", **options)
    assert "ok \ufffd'" in str(mapped(path, column="text", errors="replace", **options)[-1:])


@pytest.mark.parametrize("options", [{}, {"chunk_size": 7}, {"limit": 99}])
@pytest.mark.parametrize(
    ("name", "contents", "reading"),
    [
        ("a.txt", b"a\n\nb\nc\n\xff\n", {"records": "paragraph"}),
        ("a.csv", b'title\nid,t\n1,"a\nb"\n\xff,c\n', {"column": "t"}),
        ("a.jsonl", b'\n{"t": "a"}\r\n\n\n{"t": "b", "u": "\xff"}', {"column": "t"}),
    ],
)
def test_bad_bytes_give_the_line_of_the_file(name, contents, reading, options):
    stream = io.BytesIO(contents)
    stream.name = name
    for source in write(name, contents), stream:
        with pytest.raises(fastmr.Error, match=f"^{name}, line 5: the text is not valid UTF-8"):
            fastmr.word_count(source, max_bad_records=9, **reading, **options)
    assert fastmr.word_count(name, errors="replace", **reading, **options)["a"] == 1


def test_format_says_what_a_source_is():
    rows = b'{"body": "a b"}\n' * 3
    for path in write("RC_2020-01.gz", gzip.compress(rows)), write("wiki_00", rows), "-":
        assert "--format" in refusal(path, "--column", "body", status=2, input=rows)
        done = cli(path, "--column", "body", "--format", "jsonl", input=rows)
        assert done.stdout == b"a\t3\nb\t3\n"
    packed = Path(parquet("a.parquet", {"body": "a"})).read_bytes()
    assert cli("-", "--column", "body", "--format", "parquet", input=packed).stdout == b"a\t1\n"


def test_notes_beside_tables_are_skipped():
    for name in ("README.md", "LICENSE", "docs/card.md", "README.txt"):
        write(f"in/{name}", "words")
    parquet("in/a.parquet", {"text": "a"})
    jsonl("in/README.jsonl", {"text": "b"})
    assert fastmr.word_count("in", column="text") == {"a": 1, "b": 1}
    assert fastmr.word_count("in/*E*")["words"] == 3


@pytest.mark.parametrize("resources", EVERY_WAY)
def test_max_bad_records(resources):
    path = write("a.jsonl", '{"t": "a"}\n{"t": "cut\n{"t": "b"}\n{"t": "c", "u": tru}\n')
    with pytest.raises(fastmr.Error, match=r"line [24]: .*`max_bad_records`"):
        fastmr.word_count(path, column="t", **resources)
    with pytest.raises(fastmr.Error, match="more bad records than `max_bad_records` 1"):
        fastmr.word_count(path, column="t", max_bad_records=1, **resources)
    with pytest.warns(UserWarning, match="skipped 2 bad records: a.jsonl, line 2: .*line 4: "):
        counts = fastmr.word_count(path, column="t", max_bad_records=2, **resources)
    assert (counts, counts.counters["bad_records"]) == ({"a": 1, "b": 1}, 2)


def test_an_uneven_row_can_be_skipped_but_not_an_open_quote():
    done = cli(write("a.csv", "n,t\n1,a\n2,b,c\n"), "--column=t", "--max-bad-records=1")
    assert (done.stdout, b"a.csv, line 3" in done.stderr) == (b"a\t1\n", True)
    line = refusal(write("a.csv", 'n,t\n1,a\n2,"b\n'), "--column=t", "--max-bad-records=9")
    assert "line 3: a quote is never closed" in line


@pytest.mark.parametrize("resources", EVERY_WAY)
def test_a_record_on_which_the_mapper_raises_leaves_nothing(resources):
    def mapper(line):
        fastmr.context().count("seen")
        yield "lines", (so_far := [])
        so_far.append(int(line))
        yield "numbers", so_far

    path = write("a.txt", "1\nx\n2\n")
    with pytest.warns(UserWarning, match="a.txt, line 2: the mapper raised ValueError"):
        result = fastmr.map_reduce(path, mapper, "list", max_bad_records=1, **resources)
    assert dict(result) == {"lines": [[], []], "numbers": [[1], [2]]}
    assert (result.counters["seen"], result.counters["bad_records"]) == (2, 1)
    with pytest.raises(fastmr.JobError, match="more bad records"):
        fastmr.map_reduce([path, path], mapper, max_bad_records=1, **resources)


def test_a_mappers_own_count_of_bad_records_is_kept():
    def mapper(line):
        if int(line) < 0:
            fastmr.context().count("bad_records")

    with pytest.warns(UserWarning, match="skipped 1 bad record"):
        result = fastmr.map_reduce(fastmr.texts(["-1", "x", "-2"]), mapper, max_bad_records=1)
    assert result.counters["bad_records"] == 3


@pytest.mark.parametrize("resources", EVERY_WAY)
def test_limit_counts_nulls_and_never_looks_past_itself(resources):
    paths = jsonl("a.jsonl", {"t": "a"}, {"t": None}), write("b.jsonl", b'{"t": "b"}\n{\xff')
    assert fastmr.word_count(paths, column="t", limit=3, **resources) == {"a": 1, "b": 1}
    assert fastmr.word_count(paths, column="t", limit=2, **resources) == {"a": 1}
    assert fastmr.word_count(paths, column="t", limit=0, **resources) == {}
    cut_short = write("a.gz", gzip.compress(b"a\nb\n" * 999_999)[:-9])
    assert fastmr.word_count(cut_short, limit=3, **resources) == {"a": 2, "b": 1}
    assert mapped(fastmr.items(iter(int, 1)), limit=2, **resources) == [0, 0]


def test_rows(table):
    rows = [{"n": 1, "tags": ["a"], "meta": {"x": 1.5}}, {"n": None, "tags": [], "meta": None}]
    path = table(*rows)
    assert mapped(path, records="row") == rows
    assert mapped(path, records="row", column=["n", "meta.x"]) == [
        {"n": 1, "meta.x": 1.5},
        {"n": None},
    ]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_rows_of_csv(delimiter):
    path = write("a.csv", '\ufeffid|"a,b;c"\r\n007|"x\r\ny"\r\n\r\n8|'.replace("|", delimiter))
    assert mapped(path, records="row") == [
        {"id": "007", "a,b;c": "x\r\ny"},
        {"id": "8", "a,b;c": ""},
    ]
    assert mapped(path, records="row", column="id") == [{"id": "007"}, {"id": "8"}]


def test_columns_without_names_lose_no_text():
    path = write("a.csv", ",a,,\n0,x,,\n")
    assert mapped(path, records="row") == [{"": "0", "a": "x"}]
    path = write("b.csv", ",a,,\n0,x,,\n1,y,,note\n")
    with pytest.raises(fastmr.Error, match=r"^b.csv, line 3: column 4 needs a name"):
        mapped(path, records="row")
    assert mapped(path, records="row", column="a") == [{"a": "x"}, {"a": "y"}]


def test_a_header_with_two_delimiters_asks_for_a_column():
    with pytest.raises(fastmr.Error, match=r"^a.csv: .*`column`"):
        mapped(write("a.csv", "a;b,c\n1;2,3\n"), records="row")


@pytest.mark.parametrize("kind", [list, iter, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_items(kind):
    rows = [{"id": n, "text": f"a\n{n}"} for n in range(3000)]
    assert mapped(fastmr.items(kind(rows))) == rows


def test_items_of_any_kind_reach_workers_in_order():
    things = [None, "", (1, 2), b"\n", {3}]
    assert mapped(fastmr.items(things), workers=2) == things
    assert mapped(fastmr.items(range(200_000)), workers=2, memory="32M") == [*range(200_000)]
    with pytest.raises(fastmr.JobError, match="<items>, item 3: 0"):
        fastmr.map_reduce(fastmr.items([2, 1, 0]), lambda n: [(1 / n, 1)], workers=0)


def test_items_of_a_class_in_the_callers_script():
    script = """
import dataclasses, fastmr

@dataclasses.dataclass
class Point:
    x: int

points = [Point(1), Point(2)]
for mapper in lambda point: [(0, point.x)], lambda point: [(0, isinstance(point, Point))]:
    print(*fastmr.map_reduce(fastmr.items(points), mapper, "sum", workers=2))
print([*fastmr.map_reduce(fastmr.items(points), lambda point: [(0, point)])][0][1] == points[0])
"""
    assert python(script) == "(0, 3)\n(0, 2)\nTrue\n"
    with pytest.raises(fastmr.Error, match="cannot be sent"):
        mapped(fastmr.items([(n for n in "generator")]))


@pytest.mark.parametrize(
    ("array", "column", "expected"),
    [
        (pa.array([None, None]), "c", []),
        (pa.array([[[1], [2, 3]], None, [[], [4]]]), "c", ["1\n2\n3", "4"]),
        (pa.array([["a"], ["b"]], pa.list_(pa.string(), 1)), "c", ["a", "b"]),
        (
            pa.array([["a", "a"]], pa.large_list(pa.dictionary(pa.int8(), pa.string()))),
            "c",
            ["a\na"],
        ),
        (pa.array([[("k", "v")], []], pa.map_(pa.string(), pa.string())), "c.k", ["v"]),
        (pa.array([{"a": [{"b": True}, None]}, {"a": None}, None]), "c.a.b", ["true"]),
    ],
)
def test_the_types_of_parquet(array, column, expected):
    pq.write_table(pa.table({"c": array}), "a.parquet")
    assert mapped("a.parquet", column=column) == expected


@pytest.mark.parametrize(
    "source",
    [
        pd.DataFrame({"id": [1]}),
        pl.DataFrame({"id": [1]}),
        [("id", "text")],
        [{"id": 1}],
        [(1, 2)],
        [["id", 1]],
    ],
)
def test_data_as_the_source_points_to_items_and_texts(source):
    with pytest.raises(TypeError, match=r"fastmr\.items.*fastmr\.texts"):
        mapped(source)


def test_each_file_is_a_record_with_its_path():
    paths = write("a", "x\r\ny\n"), write("b", ""), write("c", "\ufeffz")
    found = fastmr.map_reduce(paths, lambda text: [(fastmr.context().path, text)], records="file")
    assert dict(found) == {"a": "x\ny", "b": "", "c": "z"}


def test_the_offset_of_a_record_is_that_of_its_first_line():
    def mapper(record):
        yield fastmr.context().offset, record

    path = write("a.txt", "\ufeffé\nb\n\n\nc\n")
    for resources in EVERY_WAY:
        found = fastmr.map_reduce(path, mapper, records="paragraph", **resources)
        assert dict(found) == {0: "é\nb", 10: "c"}


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"records": "paragraph", "record_start": "a"}, "`record_start`.*`records`"),
        ({"records": "file", "column": "a"}, "`records`.*`column`"),
        ({"records": "row"}, "`records`.*`column`"),
        ({"format": "csv"}, "`format`.*`column`"),
        ({"records": "page"}, "`records` must be"),
        ({"record_start": "("}, "`record_start` is not"),
        ({"limit": -1}, "`limit`"),
        ({"column": []}, "`column`"),
    ],
)
def test_options_that_make_no_sense(options, names):
    with pytest.raises(ValueError, match=names):
        fastmr.word_count(write("a.csv", "a\n"), **options)


@pytest.mark.parametrize("kind", ["texts", "items", "result", "file", "table"])
def test_a_few_slow_records_are_shared(kind):
    def mapper(_):
        Path(f"{os.getpid()}.pid").touch()
        deadline = time.monotonic() + 20  # so that one quick worker cannot take every task
        while len([*Path().glob("*.pid")]) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        yield os.getpid(), 1

    letters = list("abcdefghijklmnop")
    source = {
        "texts": fastmr.texts(letters),
        "items": fastmr.items(letters),
        "result": fastmr.word_count(fastmr.texts(letters)),
        "file": write("a.txt", "\n".join(letters)),
        "table": write("a.csv", "\n".join(["t", *letters])),
    }[kind]
    column = "t" if kind == "table" else None
    by_process = dict(fastmr.map_reduce(source, mapper, "sum", column=column, workers=2))
    assert sum(by_process.values()) == 16
    assert max(by_process.values()) <= 12
