import csv
import datetime
import gzip
import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import COMMAND, cli, many_words, parts, posix_only, python, refusal, tsv, write

import fastmr

AWKWARD = [
    "=1+1",
    "'=1",
    "'tis",
    "-2",
    "@x",
    " +1",
    "007",
    "null",
    "NA",
    "a\tb",
    'say "hi"',
    "a,b;c",
    "",
    "上海",
]


def counts_of(keys):
    return fastmr.word_count(fastmr.texts(["x"]), tokens=lambda _: keys, workers=0)


def result_of(pairs):
    return fastmr.map_reduce(fastmr.texts(["x"]), lambda _: pairs, workers=0)


@pytest.mark.parametrize(
    "name",
    ["a.tsv", "a", "a.CSV", "a.jsonl", "a.parquet", "a.gz", "a.csv.bz2", "a.jsonl.xz", "a.tsv.zst"],
)
@pytest.mark.parametrize("keys", [AWKWARD * 2, []])
def test_load_gives_back_what_was_saved(name, keys):
    counts_of(keys).save(name)
    assert fastmr.load(name) == Counter(keys)
    assert os.listdir() == [name]


@pytest.mark.parametrize("name", ["a.tsv", "a.csv.gz", "a.jsonl", "a.parquet"])
def test_workers_write_a_large_file(name):
    text = many_words(30_000, 100_000)
    cli(write("in.txt", text), "-o", name, "--workers", 3)
    assert fastmr.load(name, workers=2) == Counter(text.split())


def test_redirected_output_keeps_what_is_around_it():
    text = many_words(30_000, 100_000)
    for mode in ("wb", "ab"):
        with open(f"out.{mode}", mode, buffering=0) as file:
            file.write(b"before\n")
            subprocess.run(
                [*COMMAND, write("in.txt", text), "--workers=2"], stdout=file, check=True
            )
            file.write(b"after\n")
        assert (
            Path(f"out.{mode}").read_bytes()
            == b"before\n" + tsv(Counter(text.split())) + b"after\n"
        )


def test_no_csv_cell_can_run_as_a_formula():
    counts_of(AWKWARD).save("a.csv")
    result_of([("a", "=1"), ("b", -5), (-1, float("-inf"))]).save("b.csv")
    assert Path("a.csv").read_bytes().startswith(b"\xef\xbb\xbfkey,count\r\n")
    with open("a.csv", encoding="utf-8-sig", newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert "'tis" in cells
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert Path("b.csv").read_text("utf-8-sig") == "key,value\na,'=1\nb,-5\n-1,'-Infinity\n"


def test_pairs_as_text():
    day = datetime.date(2026, 1, 2)
    result = result_of(
        [(("a", 1, day), ["é", day]), (None, "x\ty"), (1.5, {"k": True}), (day, 2**70)]
    )
    result.save("a.tsv")
    result.save("a.jsonl")
    assert Path("a.tsv").read_text("utf-8") == (
        f'a\t1\t2026-01-02\t["é", "2026-01-02"]\nnull\tx\ty\n'
        f'1.5\t{{"k": true}}\n2026-01-02\t{2**70}\n'
    )
    assert json.loads(Path("a.jsonl").read_text("utf-8").split("\n")[0]) == {
        "key": ["a", 1, "2026-01-02"],
        "value": ["é", "2026-01-02"],
    }


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize("value", [{1}, object(), [{1}]])
def test_a_value_with_no_form_names_its_key_and_spares_the_old_file(name, value):
    write(name, "old")
    with pytest.raises(fastmr.Error, match="the key 'bad'"):
        result_of([("good", None), ("bad", value)]).save(name)
    assert (os.listdir(), Path(name).read_text()) == ([name], "old")


@pytest.mark.parametrize("text", ["a\nb", "a\r"])
def test_a_line_break_in_tsv_points_to_jsonl(text):
    for result in (counts_of([text]), result_of([("k", text)]), result_of([((text, 1), 1)])):
        with pytest.raises(fastmr.Error, match=r"\.jsonl"):
            result.save("a.tsv")


def test_tables():
    counts = counts_of(["b", "é", "b"])
    assert counts.to_arrow().to_pydict() == {"key": ["b", "é"], "count": [2, 1]}
    assert counts.to_pandas().to_dict("list") == {"key": ["b", "é"], "count": [2, 1]}
    assert len(counts_of([]).to_pandas()) == len(result_of([]).to_arrow()) == 0
    result = result_of([(("a", 1), [1]), (("b", 2), [2.5])])
    result.save("a.parquet")
    rows = [
        {"key": {"f0": "a", "f1": 1}, "value": [1]},
        {"key": {"f0": "b", "f1": 2}, "value": [2.5]},
    ]
    assert pq.read_table("a.parquet").to_pylist() == result.to_arrow().to_pylist() == rows
    assert result.to_pandas()["key"].tolist() == [("a", 1), ("b", 2)]


def test_partitions_are_hadoops():
    counts_of(["", "a", "b", "c", "the", "Engineering", "é", "中文", "😀"]).save_parts("new/out", 3)
    assert {
        name: text.decode().replace("\t1\n", "|") for name, text in parts("new/out").items()
    } == {
        "_SUCCESS": "",
        "part-r-00000": "Engineering|b|中文|",
        "part-r-00001": "|c|the|😀|",
        "part-r-00002": "a|é|",
    }
    assert len(fastmr.load("new/out")) == 9
    os.remove("new/out/_SUCCESS")
    with pytest.raises(fastmr.Error, match="_SUCCESS"):
        fastmr.load("new/out")


def test_load_takes_csv_keys_that_span_blocks():
    keys = ["a\r\n" * 200_000, 'z\n"z']
    counts_of(keys).save("a.csv")
    assert fastmr.load("a.csv") == dict.fromkeys(keys, 1)
    with pytest.raises(fastmr.Error, match="never closed"):
        fastmr.load(write("b.csv", 'key,count\n"a,1\n'))


@pytest.mark.parametrize("name", ["a.tsv", "a.tsv.gz"])
@pytest.mark.parametrize(
    "keys", ["\ufeff", "\ufeffa", "\ufeff\ufeffa", "\ufeffa 😀", "\ufeffa \ufeffa b"]
)
def test_a_first_key_that_starts_like_a_bom_is_loaded_whole(keys, name):
    counts = counts_of(keys.split())
    counts.save(name)
    counts.save_parts("out")
    cli(write("a.txt", f"\n{keys}"), "--sort=count", "-o", f"ranked-{name}")
    assert fastmr.load(name) == fastmr.load("out") == fastmr.load(f"ranked-{name}") == counts
    assert parts("out")["part-r-00000"] == tsv(counts)


def test_load_takes_a_file_that_windows_saved_again():
    assert fastmr.load(write("a.tsv", "\ufeffa\t1\r\nb\t2\r\n")) == {"a": 1, "b": 2}
    for line_end in ("\r\n", "\n", ""):
        assert fastmr.load(write("a.tsv", f"\ufeffa\t1{line_end}")) == {"a": 1}
    assert fastmr.load(write("a.tsv", "\ufeffa\t1\r\n😀\t2\r\n")) == {"a": 1, "😀": 2}
    assert fastmr.load(write("a.csv", "\ufeffkey;count\r\n'=a;1\r\n;\r\n")) == {"=a": 1}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "a\t1\nb\t1.5\n"),
        ("a.csv", "key,count\na,x\n"),
        ("a.jsonl", '{"key": "a", "value": [1]}'),
    ],
)
def test_load_refuses_values_that_are_not_counts(name, text):
    with pytest.raises(fastmr.Error, match=f"{name}.*not a key and its count"):
        fastmr.load(write(name, text))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "word,n\na,1\n", r"should be key and count, not \['word', 'n'\]"),
        ("a.csv", "a,1\nkey,count\nb,2\n", "should be key and count"),
        ("a.tsv", "key\tcount\na\t1\n", "line 1: counts in TSV have no header"),
    ],
)
def test_load_refuses_a_header_that_it_does_not_know(name, text, cause):
    with pytest.raises(fastmr.Error, match=cause):
        fastmr.load(write(name, text))


@pytest.mark.parametrize("column", ["group", "key", "count"])
def test_load_refuses_a_null_and_takes_an_empty_string(column):
    good = {"group": "", "key": "", "count": 2}
    for name, bad in {"null": good | {column: None}, "good": good}.items():
        write(f"{name}.jsonl", f"{json.dumps(good)}\n{json.dumps(bad)}")
        pq.write_table(pa.Table.from_pylist([good, bad]), f"{name}.parquet")
    absent = {name: value for name, value in good.items() if name != column}
    write("absent.jsonl", f"{json.dumps(good)}\n{json.dumps(absent)}")
    assert fastmr.load("good.*") == {"": {"": 8}}
    for name in ("null.jsonl", "absent.jsonl", "null.parquet"):
        with pytest.raises(fastmr.Error, match=f"{name}, (line|row) 2: this is not a key and"):
            fastmr.load(name)


@pytest.mark.parametrize(
    "text",
    [
        ",key,count\n0,a,3\n",
        "Count\tKey \n3\ta\n",
        "sep=;\nkey;value;\na;3;\n",
        "Words\nkey,count\na,3",
    ],
)
def test_load_finds_csv_columns_by_name(text):
    assert fastmr.load(write("a.csv", text)) == {"a": 3}


def test_load_says_what_it_cannot_take():
    with pytest.raises(fastmr.Error, match=r"line 2: this is not a key and its count: 'b,2'$"):
        fastmr.load(write("a.tsv", "a\t1\r\nb,2\r\nc\t3"))
    with open("a.tsv") as file, pytest.raises(TypeError, match="takes a path"):
        fastmr.load(file)


def test_load_finds_parquet_columns_by_name():
    pq.write_table(pa.table({"count": [3], "year": [2020], "key": ["a"]}), "a.parquet")
    pq.write_table(pa.table({"word": ["a"], "n": [3]}), "b.parquet")
    assert fastmr.load("a.parquet") == fastmr.load("b.parquet") == {"a": 3}
    pq.write_table(pa.table({"word": ["a"], "year": [2020], "n": [3]}), "c.parquet")
    with pytest.raises(fastmr.Error, match="should be key and count"):
        fastmr.load("c.parquet")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_load_takes_an_empty_result(name):
    result_of([]).save(name)
    assert fastmr.load(name) == {}


def test_load_needs_no_arrow_for_text_and_no_option_that_picks_records():
    counts_of(AWKWARD).save("a.csv")
    counts_of(AWKWARD).save("a.jsonl")
    script = "import sys, fastmr; sys.modules['pyarrow'] = None; print(fastmr.load('a.*').total())"
    assert int(python(script)) == 2 * len(AWKWARD)
    with pytest.raises(fastmr.Error, match="`limit` does not go with load"):
        fastmr.load("a.csv", limit=1)


def test_load_notices_a_changed_key_in_parquet():
    counts_of(["first", "middle", "zed"]).save("a.parquet")
    write("a.parquet", Path("a.parquet").read_bytes().replace(b"middle", b"muddle"))
    with pytest.raises(fastmr.Error, match=r"a.parquet: it is damaged"):
        fastmr.load("a.parquet")


def test_ranking_flags_apply_to_files_too():
    path = write("a.txt", "c b a b c d")
    assert cli(path, "--top", 3).stdout == b"b\t2\nc\t2\na\t1\n"
    assert cli(path, "--sort", "count").stdout == b"b\t2\nc\t2\na\t1\nd\t1\n"
    cli("--top", 1, path, "-o", "top.gz")
    cli(path, "--total", "-o", "total")
    assert gzip.decompress(Path("top.gz").read_bytes()) == b"b\t2\n"
    assert Path("total").read_bytes() == b"6\n"


def test_outputs_that_are_refused_before_any_work():
    path = write("in/a.txt", b"\xff")
    assert "exists already" in refusal(path, "--output-dir", "in")
    assert "one of the inputs" in refusal("in", "-o", "./in/a.txt")
    assert "one of the inputs" in refusal(path, "--stopwords", write("stop", "a"), "-o", "stop")
    assert "folder does not exist" in refusal(path, "-o", "absent/a.tsv")
    assert ".xlsx" in refusal(path, "-o", "a.xlsx", status=2)
    assert ".json" in refusal(path, "-o", "a.json.gz", status=2)
    assert "line 1" in refusal(path, "--output-dir", "out")
    assert sorted(os.listdir()) == ["in", "stop"]
    with pytest.raises(fastmr.Error, match="one of the inputs"):
        fastmr.word_count(path, errors="replace").save(path)


def test_the_locale_changes_nothing():
    environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert cli(write("a.txt", "é 上"), env=environment).stdout == "é\t1\n上\t1\n".encode()


@posix_only
def test_a_closed_pipe_ends_the_command_quietly():
    path = write("a.txt", many_words(30_000, 100_000))
    done = subprocess.run(
        ["bash", "-c", '"$@" | head -1', "-", *COMMAND, path], capture_output=True
    )
    assert (done.stdout.count(b"\n"), done.stderr) == (1, b"")


def on_a_terminal(*arguments):
    import pty

    screen, terminal = pty.openpty()
    environment = {**os.environ, "COLUMNS": "40"}
    subprocess.run([*COMMAND, *arguments], stdout=terminal, env=environment, check=True)
    shown = os.read(screen, 1 << 12).decode()
    os.close(screen)
    os.close(terminal)
    return shown.splitlines()


@posix_only
def test_a_terminal_gets_aligned_bars_and_no_control_characters():
    path = write("a.txt", "上海 上海 \x1b[2J")
    assert on_a_terminal(path, "--top", "2") == [
        f"上海     2  {'█' * 27}",
        rf"\x1b[2J  1  {'█' * 13}▌",
    ]
    assert on_a_terminal(path) == ["\\x1b[2J\t1", "上海\t2"]


def test_a_notebook_gets_a_table_of_text():
    assert "<code>&lt;script&gt;</code>" in counts_of(["<script>"])._repr_html_()
    assert "<code>[&#x27;&lt;b&gt;&#x27;]</code>" in result_of([("a", ["<b>"])])._repr_html_()


def test_plots_keep_text_as_text():
    cli(write("a.txt", r"$\frac{$ $x$ a a"), "--plot", "a.svg", "--top", 3)
    assert "<!-- $x$ -->" in Path("a.svg").read_text()
    try:
        counts_of(["上海"]).plot("a.png")
    except fastmr.Error as error:
        assert "Noto Sans CJK" in str(error)
        pytest.skip("needs a Chinese font")
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_progress_stats_help_and_version():
    path = write("a.txt", "a b a\n")
    assert b"100%" in cli(path, "--progress").stderr
    assert not cli(path).stderr
    assert b"map_output_records 3 " in b" ".join(cli(path, "--stats").stderr.split())
    assert cli("--help").stdout.startswith(b"examples:")
    assert cli("fields", "--help").stdout.startswith(b"examples:")
    version = cli("--version", env={**os.environ, "FASTMR_SIMD": "portable"}).stdout
    assert version.split() == [b"fastmr", fastmr.__version__.encode(), b"(portable)"]


def test_a_missing_extra_is_named():
    script = """
import sys, fastmr
sys.modules.update(dict.fromkeys(["pyarrow", "matplotlib", "rjieba", "distributed", "fsspec"]))
source = fastmr.texts(["a"])
for feature in (
    fastmr.word_count(source).to_arrow,
    lambda: fastmr.word_count(source).plot("a.png"),
    lambda: fastmr.word_count(source, tokens="jieba"),
    lambda: fastmr.word_count(source, cluster="tcp://127.0.0.1:1"),
    lambda: fastmr.word_count("http://127.0.0.1:1/a"),
):
    try:
        feature()
    except fastmr.Error as error:
        print(str(error).split("'")[1])
"""
    assert python(script).split() == ["arrow", "plot", "chinese", "cluster", "remote"]


@posix_only
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/stderr"])
def test_a_standard_stream_by_name_is_written_to_and_not_replaced(name):
    with open(write("log", "before\n"), "ab") as log:
        subprocess.run([*COMMAND, write("a", "a"), "-o", name], stdout=log, stderr=log, check=True)
    assert Path("log").read_text() == "before\na\t1\n"


@pytest.mark.parametrize(
    "values",
    [[datetime.date.min, datetime.datetime.max], [datetime.date.min, 5], [[2.5], [True]]],
)
def test_arrow_never_turns_one_type_into_another(values):
    with pytest.raises(fastmr.Error, match="the key 1 "):
        result_of(list(enumerate(values))).to_arrow()


def test_pandas_never_rounds():
    assert result_of([(0, 2**53 + 1), (1, None)]).to_pandas()["value"][0] == 2**53 + 1


def test_load_reads_all_of_a_folders_parts_and_nothing_else():
    counts = counts_of(["a", "b", "c"])
    counts.save_parts("out", 3)
    counts.save("out/merged.tsv")
    assert fastmr.load("out") == counts
    os.remove("out/part-r-00001")
    with pytest.raises(fastmr.Error, match="part-r-00001 is missing"):
        fastmr.load("out")


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("chunk_size", [1, 7, 1000])
def test_a_csv_key_that_looks_like_rows_is_loaded_whole(delimiter, chunk_size):
    rows = 'key,count\na,1\n"b,2\nc,3\nd,4\n",5\ne,6\n'.replace(",", delimiter)
    counts = fastmr.load(write("a.csv", rows), chunk_size=chunk_size)
    assert counts == {"a": 1, "b,2\nc,3\nd,4\n".replace(",", delimiter): 5, "e": 6}


def test_ties_keep_their_order_across_segments():
    text = many_words(60_000, 200_000)
    expected = sorted(Counter(text.split()).items(), key=lambda item: (-item[1], item[0]))
    counts = fastmr.word_count(write("a.txt", text), workers=2, memory="32M")
    assert counts.most_common() == expected
    assert counts.most_common(100_000) == expected[:100_000]
    counts.save("a.tsv")
    assert fastmr.load("a.tsv", memory="32M").most_common(100_000) == expected[:100_000]
