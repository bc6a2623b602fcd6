import bz2
import glob
import gzip
import io
import json
import lzma
import os
import subprocess
import tarfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import (
    COMMAND,
    Sample,
    cli,
    linux_only,
    many_words,
    peak_memory,
    posix_only,
    python,
    refusal,
    tsv,
    write,
)

import fastmr
from fastmr.inputs.iterables import Strings
from fastmr.inputs.options import InputFormat
from fastmr.storage import compression

COMPRESS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}

SAMPLE = Sample(40_000, 3000)


def paths_of(source):
    found = fastmr.map_reduce(source, lambda _: [(fastmr.context().path, 1)], workers=0)
    return [path.replace(os.sep, "/") for path, _ in found]


def test_folders_globs_and_names():
    for name in [
        "b.txt",
        "a/z.txt",
        "a/_x",
        ".git/c",
        "_SUCCESS",
        ".b.crc",
        "notes[2].txt",
        "_draft.txt",
    ]:
        write(f"in/{name}", "word")
    assert paths_of("in") == ["in/a/z.txt", "in/b.txt", "in/notes[2].txt"]
    assert paths_of("in/*.txt") == ["in/b.txt", "in/notes[2].txt"]
    assert paths_of("in/**/z*") == ["in/a/z.txt"]
    write("in/_temporary/0/z.txt", "word")
    assert paths_of("in/**") == paths_of("in")
    assert paths_of("in/_*/*/*") == ["in/_temporary/0/z.txt"]
    named = ["in/notes[2].txt", "in/_draft.txt", "in/b.txt", "in/b.txt"]
    assert paths_of([Path(name) for name in named]) == named
    assert cli("in").stderr.strip() == b"fastmr: skipped 3 names that start with . or _"


@pytest.mark.parametrize("source", ["absent.txt", "*.absent", "empty"])
def test_a_source_that_matches_nothing(source):
    write("empty/_SUCCESS", "")
    with pytest.raises(FileNotFoundError):
        fastmr.word_count([write("a.txt", "a"), source])
    assert source in refusal(source)


@posix_only
def test_a_link_back_up_is_not_followed_for_ever():
    write("in/sub/a.txt", "a")
    os.symlink("..", "in/sub/up")
    assert fastmr.word_count("in") == {"a": 1}


def test_each_file_has_its_own_bom_and_its_own_last_word():
    assert fastmr.word_count([write("a", "\ufeffone"), write("b", "\ufeffone")]) == {"one": 2}


@pytest.mark.parametrize("workers", [0, 2])
def test_streams(workers):
    path = write("a.txt", "\ufeff" + SAMPLE.text * 3)
    with open(path, "rb") as binary, open(path, encoding="utf-8") as text:
        for source in (
            binary,
            text,
            io.BytesIO(SAMPLE.text.encode() * 3),
            fastmr.texts(SAMPLE.text.splitlines() * 3),
        ):
            assert (
                fastmr.word_count(source, workers=workers)
                == SAMPLE.counts + SAMPLE.counts + SAMPLE.counts
            )


def test_stdin_as_a_pipe_and_as_a_file():
    assert cli("-", "--workers", 2, "--chunk-size", "1M", input=SAMPLE.text.encode()).stdout == tsv(
        SAMPLE.counts
    )
    with open(write("a.txt", SAMPLE.text), "rb") as file:
        assert cli("-", stdin=file).stdout == tsv(SAMPLE.counts)
    assert "<stdin>, line 40001" in refusal(
        "-", "--chunk-size", "1M", input=SAMPLE.text.encode() + b"\xff"
    )


@posix_only
def test_a_pipe_that_does_not_block():
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    with subprocess.Popen(["sh", "-c", "echo a; sleep 0.2; echo a"], stdout=writing):
        os.close(writing)
        with open(reading, "rb") as pipe:
            assert fastmr.word_count(pipe) == {"a": 2}


@posix_only
def test_process_substitution():
    command = ["bash", "-c", '"$@" <(echo a b a) --workers 2', "bash", *COMMAND]
    assert subprocess.check_output(command) == b"a\t2\nb\t1\n"


@pytest.mark.parametrize(
    "column",
    [
        list, iter, pd.Series, pl.Series, pa.array,
        lambda cells: pd.Series(cells, dtype=object),
        lambda cells: pd.Series(cells, dtype="category"),
        lambda cells: pa.chunked_array([["skipped", *cells[:1]], cells[1:]])[1:],
        lambda cells: pa.array(cells).dictionary_encode(),
        lambda cells: pa.array(["skipped", *cells], pa.string_view())[1:],
        lambda cells: pa.array(cells, pa.binary_view()),
        lambda cells: pa.DictionaryArray.from_arrays(range(4), pa.array(cells, pa.string_view())),
        lambda cells: pa.chunked_array(
            pa.array(part, pa.string()).dictionary_encode() for part in ([None], cells)
        ),
        lambda cells: pl.Series(cells, dtype=pl.Categorical),
        lambda cells: pa.array(["skipped", *cells]).dictionary_encode("encode")[1:],
    ],
)  # fmt: skip
def test_texts(column):
    counts = fastmr.field_count(fastmr.texts(column(["a\nb", None, "a\r", "\nc"])), records="line")
    assert counts == {"a": 2, "b": 1, "c": 1}


@pytest.mark.parametrize("suffix", COMPRESS)
def test_every_member_is_read(suffix):
    members = COMPRESS[suffix](b"red bl") + COMPRESS[suffix](b"") + COMPRESS[suffix](b"ue red")
    assert fastmr.word_count(write(f"a{suffix.upper()}", members)) == {"blue": 1, "red": 2}


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz"])
@pytest.mark.parametrize("n_zeros", [4, 600_000])
def test_zeros_after_a_member_are_padding(suffix, n_zeros):
    padded = COMPRESS[suffix](b"a ") + bytes(n_zeros)
    assert fastmr.word_count(write(f"a{suffix}", padded * 2)) == {"a": 2}
    with pytest.raises(fastmr.Error, match=r"damaged|cut short"):
        fastmr.word_count(write(f"b{suffix}", bytes(n_zeros)))


@pytest.mark.parametrize("suffix", COMPRESS)
def test_many_small_members_take_work_in_proportion(suffix, monkeypatch):
    data = COMPRESS[suffix](b"a b\n") * 5000
    next_text, sizes = compression._next_text, []

    def measured(decompressor, data, suffix):
        sizes.append(len(data))
        return next_text(decompressor, data, suffix)

    monkeypatch.setattr(compression, "_next_text", measured)
    assert list(compression.decompress([data], suffix)) == [b"a b\n" * 5000]
    assert sum(sizes) < 5000 * 4096


def test_a_gzip_header_that_is_split_between_reads():
    with gzip.GzipFile("a long name", "wb", fileobj=(member := io.BytesIO())) as file:
        file.write(b"text")
    data = member.getvalue() * 2
    for size in range(1, 40):
        chunks = [data[at : at + size] for at in range(0, len(data), size)]
        assert b"".join(compression.decompress(chunks, ".gz")) == b"texttext"


@pytest.mark.parametrize("suffix", COMPRESS)
def test_a_cut_or_damaged_file_is_never_a_partial_count(suffix):
    member = COMPRESS[suffix](b"some words " * 20)
    whole = member * 2
    faults = [whole[:size] for size in range(len(whole)) if size != len(member)]
    faults += [member + b"?" + member[1:], whole + b"junk", member + bytes(len(member) - 1) + b"x"]
    for data in faults:
        with pytest.raises(fastmr.Error, match=f"bad{suffix}: .*(cut short|damaged)"):
            fastmr.word_count(write(f"bad{suffix}", data))


@pytest.mark.parametrize("suffix", [".gz", ".bz2"])
def test_a_lone_large_archive_is_shared_out(suffix):
    def mapper(_):
        if not os.path.exists(marker := f"{os.getpid()}.pid"):
            open(marker, "x").close()
            deadline = time.monotonic() + 20  # so that one quick worker cannot take every task
            while len(glob.glob("*.pid")) < 2 and time.monotonic() < deadline:
                time.sleep(0.01)
        yield os.getpid(), 1

    path = write(f"a{suffix}", COMPRESS[suffix](many_words(60_000, 400_000).encode()) * 4)
    lines_by_process = dict(fastmr.map_reduce(path, mapper, "sum", workers=2))
    assert sum(lines_by_process.values()) == 240_000
    assert len(lines_by_process.keys() - {os.getpid()}) == 2


@pytest.mark.parametrize("suffix", [".gz", ".bz2"])
def test_a_lone_large_archive_is_read_whole_or_refused(suffix):
    half = COMPRESS[suffix](many_words(60_000, 400_000).encode())
    copies = 1 if suffix == ".bz2" else 2
    expected = fastmr.word_count(write(f"half{suffix}", half * copies), workers=0)
    whole = half * 2 * copies
    assert cli(write(f"a{suffix}", whole), "--workers", 2).stdout == tsv(expected + expected)
    padded = (half * copies + bytes(512)) * 2
    done = cli(write(f"a{suffix}", padded), "--workers", 2)
    assert (done.stdout, done.stderr) == (tsv(expected + expected), b"")
    assert cli(write(f"a{suffix}", whole + COMPRESS[suffix](b"")), "--total").stdout.strip() == (
        b"%d" % (2 * expected.total())
    )
    middle, later = len(whole) // 2, len(whole) * 4 // 5
    for damaged in (
        whole[:-1], whole[:-7], whole[:later], whole[: middle + 3], whole + b"junk",
        whole[:middle] + b"?" + whole[middle + 1 :], whole[:later] + b"????" + whole[later + 4 :],
        whole[:later] + bytes(999), whole[:-10] + bytes(999),
    ):  # fmt: skip
        done = cli(write(f"a{suffix}", damaged), "--workers", 2, status=1)
        assert (done.stdout, f"fastmr: a{suffix}: ".encode() in done.stderr) == (b"", True)


def test_hadoops_other_formats_are_not_read_as_text():
    header = b"SEQ\x06" + b"\x19org.apache.hadoop.io.Text" * 2 + bytes(6)
    files = {"SequenceFile": write("part-0", header), "snappy": write("a.snappy", b"\0\4a b\n")}
    for cause, path in files.items():
        for chunk_size in (None, 3):
            with pytest.raises(fastmr.Error, match=f"^{path}: it is .*{cause}"):
                fastmr.word_count(path, workers=0, chunk_size=chunk_size)
        assert cause in refusal("stream", "-input", path, "-output", "out", "-mapper", "cat")
    assert fastmr.word_count(write("a.txt", "SEQ 1")) == {"SEQ": 1, "1": 1}


def test_archives_and_misnamed_files_are_refused():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write(write("a.txt", SAMPLE.text))
    for name, mode in (("a.tar.gz", "w:gz"), ("a.tgz", "w:gz"), ("a.tar", "w")):
        with tarfile.open(name, mode) as archive:
            archive.add("a.txt")
    write("gzip.txt", gzip.compress(b"a"))
    causes = {"a.zip": "zip", "a.tar.gz": "tar", "a.tgz": "tar", "a.tar": "tar", "gzip.txt": "gzip"}
    zipfile.ZipFile("empty.zip", "w").close()
    with tarfile.open("gnu.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        archive.add("a.txt")
    causes |= {"empty.zip": "zip", "gnu.tar": "tar"}
    for suffix, cause in {".bz2": "bzip2", ".xz": "xz", ".zst": "zstd"}.items():
        for text in (b"", b"a", SAMPLE.text[:9999].encode()):
            causes[write(f"{cause}-{len(text)}.txt", COMPRESS[suffix](text))] = cause
    for name, cause in causes.items():
        for chunk_size in (None, 100_000):
            with pytest.raises(fastmr.Error, match=f"^{name}: it .* {cause} "):
                fastmr.word_count(name, errors="replace", workers=0, chunk_size=chunk_size)


@pytest.mark.parametrize(
    "key",
    [
        "BZh91AY&SY", "BZh91AY&SYabcdef", "Both1AY&SY", "PK\3\4", "PK\5\6", "PAR1\x15",
        pytest.param("x" * 257 + "ustar\0", id="tar"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("name", ["a.tsv", "a.tsv.gz"])
@pytest.mark.parametrize("chunk_size", [None, 7])
def test_text_that_starts_with_a_magic_number_is_text(key, name, chunk_size):
    counts = fastmr.field_count(write("a.txt", f"{key}\n" + "z" * 300), chunk_size=chunk_size)
    assert counts == {key: 1, "z" * 300: 1}
    counts.save(name)
    assert fastmr.load(name, chunk_size=chunk_size) == counts


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_the_bom_of_another_encoding_is_named(encoding):
    data, family = ("\ufeff" + "text\né\n" * 999).encode(encoding), encoding[:6]
    for source, options in [
        (write("a.txt", data), {}),
        ("a.txt", {"chunk_size": 999, "workers": 2}),
        (write("a.gz", gzip.compress(data)), {}),
        (write("a.csv", data), {"column": "text"}),
        (write("a.jsonl", data), {"column": "text"}),
        (io.BytesIO(data), {}),
    ]:
        with pytest.raises(fastmr.Error, match=f"{family.upper()} BOM, so use `encoding` {family}"):
            fastmr.word_count(source, **options)
    assert fastmr.word_count("a.txt", encoding=family) == {"text": 999, "é": 999}


@pytest.mark.parametrize("chunk_size", [1, 2, 3, None])
def test_utf_16_whose_bytes_hold_a_newline(chunk_size):
    path = write("a.txt", "上海 上海".encode("utf-16"))
    assert fastmr.word_count(path, encoding="utf-16", chunk_size=chunk_size) == {"上海": 2}


@pytest.mark.parametrize("flags", ["words", "words --tokens ascii", "fields --suffix absent"])
def test_gbk_without_the_flag_points_to_it(flags):
    path = write("a.txt", "ok\n话说天下大势\n".encode("gbk"))
    assert "a.txt, line 2" in (line := refusal(*flags.split(), path))
    assert "--encoding" in line
    assert (
        cli(*flags.split(), path, "--encoding", "gb18030").stdout
        == cli(*flags.split(), write("b.txt", "ok\n话说天下大势\n")).stdout
    )


def test_bad_bytes_in_another_encoding_name_their_line():
    path = write("a.txt", "话说\n".encode("gbk") * 50 + b"\xff\n")
    with pytest.raises(fastmr.Error, match="line 51: the text is not valid GBK"):
        fastmr.word_count(path, encoding="gbk", workers=0, chunk_size=17)


CELLS = {"007": 1, "NA": 1, "two": 1, 'lines, "here"; too': 1}


@pytest.mark.parametrize(
    "contents",
    [
        'id,text\n1,007\n2,NA\n3,"two\nlines, ""here""; too"\n4,\n',
        '\ufeffid;text\r\n1;007\r\n\r\n2;NA\r\n;\r\n3;"two\r\nlines, ""here""; too"',
        'Survey of 2026,\n,\nid,text\n1,007\n2,NA\n  \n3,"two\nlines, ""here""; too"\n',
        'sep=;\r"id";" text "\r1;007\r2;NA\r3;"two\rlines, ""here""; too"\r',
        'Text,\nid,text\n1,007\n2,NA\n3,"two\nlines, ""here""; too"\n',
        'TEXT\n007\n\nNA\n"two\nlines, ""here""; too"\n',
    ],
)
def test_csv_as_spreadsheets_save_it(contents):
    assert fastmr.field_count(write("a.csv", contents), column="text", records="line") == CELLS
    path = write("b.csv", contents.encode("utf-16").replace(b"\xff\xfe\xff\xfe", b"\xff\xfe"))
    assert fastmr.field_count(path, column="text", records="line", encoding="utf-16") == CELLS


def test_a_first_cell_that_starts_like_a_bom():
    assert fastmr.word_count(write("a.csv", "text\n\ufeffa\n"), column="text") == {"\ufeffa": 1}


def test_csv_cells_that_span_batches():
    row = '5" disk,"' + "a line\n" * 999 + 'end"\n'
    counts = fastmr.field_count(write("a.csv", "size,text\n" + row * 700), column="text")
    assert counts == {"a line\n" * 999 + "end": 700}


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("a.csv", 'id,text\n1,"open\n2,b\n', "quote is never closed"),
        ("a.csv", 'id,text\n0,a\n1,"open\n2,b\n3,"c"\n', "never closed, in the row '1,"),
        ("a.csv", 'text\n"open\nb\n5" disk\n', "quote is never closed"),
        ("a.csv", "id,text\n1,a,b\n", "this row has 3"),
        ("a.csv", "text,text\n1,2\n", "more than one column"),
        ("a.csv", "text,\na,\ntext,x\nb,\n", "could each be the header"),
        ("a.csv", "id;body\n1;a\n", r"columns are \['id', 'body'\]"),
        ("a.tsv", "id\tbody\n1\ta\n", r"columns are \['id', 'body'\]"),
        ("a.jsonl", '{"id": 1}\n{"body": "a"}\n', r"columns are \['id', 'body'\]"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2: it is not one JSON object"),
        *[
            (
                "a.jsonl",
                f'{{"text": "a"}}\n{{"text": "{bad}"}}',
                "line 2: it is not one JSON object",
            )
            for bad in ("\\q", "\\é", "\\u12", "\\u12zz", "\\ud83d\\uzzzz", "\x01")
        ],
        ("a.json", '[{"text": "a"}]', "line 1: it is not one JSON object"),
        ("a.parquet", "text", "not Parquet"),
        ("a.txt", "text", "Give `format`"),
    ],
)
def test_a_column_that_cannot_be_read(name, contents, cause):
    with pytest.raises(fastmr.Error, match=f"^{name}.*{cause}"):
        fastmr.word_count(write(name, contents), column="text")


def test_tsv_has_no_quoting_unless_its_header_does():
    assert fastmr.field_count(write("b.tsv", '"a"\t"text"\n1\t"x"\n'), column="text") == {"x": 1}
    assert fastmr.field_count(write("a.tsv", 'a\ttext\n1\t"x\n2\ty\n'), column="text") == {
        '"x': 1,
        "y": 1,
    }


@pytest.mark.parametrize("chunk_size", [None, 700_000])
def test_json_lines_with_unruly_other_columns(chunk_size):
    rows = [
        {"other": 1}, {"text": "a b", "other": "x"}, {"text": None}, {"text": "a", "other": [1]},
        {"text": "c " * 2_000_000}, {"other": float("nan"), "text": "b"},
        {"other": "\ud800", "text": 404},
    ]  # fmt: skip
    lines = "\ufeff" + "\r\n\r\n".join(map(json.dumps, rows))
    for path in (write("a.jsonl", lines), write("a.json.gz", gzip.compress(lines.encode()))):
        counts = fastmr.word_count(path, column="text", chunk_size=chunk_size)
        assert counts == {"a": 2, "b": 2, "c": 2_000_000, "404": 1}


@pytest.mark.parametrize("row_group_size", [777, None])
def test_parquet(row_group_size):
    lines = [*SAMPLE.text.splitlines(), None]
    pq.write_table(pa.table({"n": range(len(lines)), "text": lines}), "a.parquet", row_group_size)
    assert fastmr.word_count("a.parquet", column="text", workers=3, chunk_size=999) == SAMPLE.counts
    assert len(fastmr.field_count("a.parquet", column="n")) == len(lines)
    with pytest.raises(fastmr.Error, match=r"columns are \['n', 'text'\]"):
        fastmr.word_count("a.parquet", column="body")
    with pytest.raises(fastmr.Error, match="Parquet file"):
        fastmr.word_count("a.parquet")


LONG_CELL = "word " * 20_000
REPEATS = {
    "dictionary": lambda: pa.DictionaryArray.from_arrays([0] * 3000 + [1] * 3000, ["a", LONG_CELL]),
    "views": lambda: pa.concat_arrays([pa.array(["a", LONG_CELL], pa.string_view())] * 3000),
    "polars": lambda: pl.Series(["a", LONG_CELL]).gather([0, 1] * 3000),
}


@pytest.mark.parametrize("column", REPEATS)
def test_repeated_cells_in_memory_are_spelt_out_a_few_at_a_time(column):
    reader = SimpleNamespace(advance=lambda _: None, input_format=InputFormat.of("tokens"), step=1)
    batches = Strings(fastmr.texts(REPEATS[column]()), 0).records(reader)
    sizes = [len(records.values.text) for records in batches]
    assert sum(sizes) == 3000 * len(f"a\n{LONG_CELL}\n")
    assert max(sizes) < 4 << 20


@linux_only
@pytest.mark.parametrize("layout", ["dictionary", "typed dictionary", "large dictionary", "delta"])
def test_a_small_parquet_file_of_long_repeated_cells(layout):
    cells, options = REPEATS["dictionary"](), {"store_schema": layout == "typed dictionary"}
    if layout == "delta":
        cells = pa.chunked_array([pa.array([LONG_CELL] * 100)] * 30 + [["a"] * 3000])
        options |= {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    elif layout == "large dictionary":  # distinct blank cells, which add no words
        blanks = pa.array([" " * size for size in range(3500)]).dictionary_encode()
        cells = pa.concat_arrays([cells, blanks.cast(cells.type)])
    pq.write_table(pa.table({"text": cells}), "a.parquet", **options)
    pq.write_table(pa.table({"text": ["a"]}), "small.parquet")
    baseline = peak_memory("small.parquet", "--column=text", "-o", "a.tsv")
    assert peak_memory("a.parquet", "--column=text", "-o", "a.tsv") < baseline + 96
    assert Path("a.tsv").read_text() == f"a\t3000\nword\t{3000 * 20_000}\n"


@pytest.mark.parametrize(
    ("cell", "column"),
    [({"t": LONG_CELL}, "c.t"), ([{"t": LONG_CELL}], "c.t"), ([LONG_CELL[:1000]] * 100, "c")],
    ids=["struct", "list of structs", "long list"],
)
def test_long_repeated_cells_inside_a_parquet_column(cell, column):
    cells = pa.array([cell] * 100)
    pq.write_table(
        pa.table({"c": pa.chunked_array([pa.nulls(300, cells.type)] + [cells] * 10)}), "a.parquet"
    )
    script = f"""
import fastmr, pyarrow
print(fastmr.word_count("a.parquet", column="{column}", workers=0).total())
print(pyarrow.default_memory_pool().max_memory() < 32 << 20)
"""
    assert python(script) == f"{1000 * 20_000}\nTrue\n"


@linux_only
def test_load_takes_long_repeated_keys_a_few_at_a_time():
    keys = REPEATS["dictionary"]()
    pq.write_table(pa.table({"key": keys, "count": [1] * 6000}), "a.parquet", store_schema=False)
    script = """
import fastmr, pyarrow
print(*fastmr.load("a.parquet", workers=0, memory="32M").values())
print(pyarrow.default_memory_pool().max_memory() < 64 << 20)
"""
    assert python(script) == "3000 3000\nTrue\n"


def test_parquet_columns_with_nulls():
    pl.DataFrame({"text": ["a", None]}).write_parquet("a.parquet")
    pq.write_table(pa.table({"text": pa.array([None], pa.string())}), "b.parquet")
    assert fastmr.word_count("*.parquet", column="text") == {"a": 1}


def test_a_json_column_with_a_quote_in_its_name():
    assert fastmr.word_count(write("a.jsonl", json.dumps({'a"b': "x"})), column='a"b') == {"x": 1}


def test_an_earlier_result_is_read_as_its_lines():
    counts = fastmr.word_count(fastmr.texts(["a b b c c"]))
    assert fastmr.field_count(counts, 2, sep="\t") == {"1": 1, "2": 2}


@pytest.mark.parametrize("name", ["a.csv.gz", "a.jsonl.gz"])
def test_threads_do_not_share_a_parser(name):
    row = '"a\nb",c\n' if "csv" in name else '{"text": "a\\nb", "more": "c"}\n'
    write(name, gzip.compress(("text,more\n" * ("csv" in name) + row * 300_000).encode()))
    with ThreadPoolExecutor(1) as beside:  # a caller that has threads gives a small job to threads
        counts = beside.submit(fastmr.word_count, name, column="text").result()
    assert counts == {"a": 300_000, "b": 300_000}
