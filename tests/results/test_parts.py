"""The partitioners and the formats of part files."""

import gzip
import os
import shutil
from array import array
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from building import counts_of, result_of
from helpers import cli, many_words, parts, refusal, write
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr

COUNTS = {"apple": 1, "avocado": 2, "bean": 3, "=1": 4}


def lines_by_part(folder):
    return [path.read_text().splitlines() for path in sorted(Path(folder).glob("part-*"))]


@settings(max_examples=60)
@given(st.lists(st.integers(0, 12)).map(sorted), st.integers(1, 9), st.integers(1, 5))
def test_ranges_follow_one_another_and_keep_a_key_whole(keys, run_length, n_parts):
    found = []
    for length in (run_length, 1000):
        shutil.rmtree("out", ignore_errors=True)
        result_of([(key, None) for key in keys], length).save_parts("out", n_parts, "range")
        found.append(lines_by_part("out"))
    assert found[0] == found[1]
    assert [int(line) for lines in found[0] for line in lines] == keys
    assert sum(len(set(lines)) for lines in found[0]) == len(set(keys))


@settings(max_examples=40)
@given(st.text("aé~😀", max_size=30))
def test_the_hash_is_javas(key):
    hashed = 1
    for byte in array("b", key.encode()):
        hashed = 31 * hashed + byte
    shutil.rmtree("out", ignore_errors=True)
    fastmr.Counts({key: 1}).save_parts("out", 7)
    assert lines_by_part("out")[hashed % 2**31 % 7] == [f"{key}\t1"]


def test_ranges_are_even_whatever_the_workers():
    path = write("a.txt", many_words(10_000, 30_000))
    cli(path, "--output-dir=a", "--reducers=7", "--partitioner=range", "--workers=2")
    fastmr.word_count(path, workers=0).save_parts("b", 7, "range")
    sizes = [len(lines) for lines in lines_by_part("a")]
    assert (len(sizes), parts("a")) == (7, parts("b"))
    assert max(sizes) - min(sizes) <= 1


@pytest.mark.parametrize("suffix", [".gz", ".tsv.zst", ".csv", ".csv.bz2", ".jsonl", ".parquet"])
@pytest.mark.parametrize("n_parts", [1, 9])
def test_a_suffix_changes_the_format_and_not_the_division(suffix, n_parts):
    counts_of(COUNTS, 2).save_parts("plain", n_parts)
    counts_of(COUNTS, 2).save_parts("out", n_parts, suffix=suffix)
    for name in (f"part-r-{n:05}" for n in range(n_parts)):
        assert fastmr.load(f"out/{name}{suffix}") == fastmr.load(f"plain/{name}")
    assert fastmr.load("out") == COUNTS


def test_parquet_parts_share_a_schema():
    result_of([(("a", 1), None), (("b", 2), 1), (("c", 3), 2.5)], 1).save_parts(
        "out", 5, suffix=".parquet"
    )
    assert len({pq.read_schema(path) for path in Path("out").glob("part-*")}) == 1
    assert sorted(pq.read_table("out")["value"].drop_null().to_pylist()) == [1.0, 2.5]


def test_a_function_names_subfolders():
    counts_of(COUNTS, 1).save_parts("out", 2, lambda key: key[0], ".gz")
    assert sorted(os.listdir("out")) == ["=", "_SUCCESS", "a", "b"]
    assert sorted(os.listdir("out/b")) == ["_SUCCESS", "part-r-00000.gz", "part-r-00001.gz"]
    assert (fastmr.load("out/a"), fastmr.load("out")) == ({"apple": 1, "avocado": 2}, COUNTS)
    os.remove("out/b/part-r-00000.gz")
    with pytest.raises(fastmr.Error, match=r"b.part-r-00000 is missing"):
        fastmr.load("out")
    fastmr.Counts().save_parts("empty", partitioner=str)
    assert os.listdir("empty") == ["_SUCCESS"]


@pytest.mark.parametrize("name", ["", ".", "..", "../x", "/x", "a/b", "a\\b", "_x", "a\0", 1, []])
def test_a_name_that_could_lead_elsewhere_or_be_skipped(name):
    with pytest.raises(fastmr.Error, match="for the key 'bean'"):
        counts_of(COUNTS, 1).save_parts("out", 1, lambda key: name if key == "bean" else "fine")
    assert not os.listdir()


def test_a_function_that_fails():
    with pytest.raises(fastmr.JobError, match="partitioner failed on the key '=1'") as caught:
        fastmr.Counts(COUNTS).save_parts("out", partitioner=int)
    assert (type(caught.value.__cause__), os.listdir()) == (ValueError, [])


def test_flags():
    path = write("a.txt", "b a")
    cli(path, "--output-dir=out", "--part-suffix=.gz")
    assert gzip.decompress(parts("out")["part-r-00000.gz"]) == b"a\t1\nb\t1\n"
    assert "--part-suffix needs --output-dir" in refusal(path, "--part-suffix=.gz", status=2)
    for suffix in ("gz", ".gz/../x", ".xlsx"):
        assert suffix in refusal(path, "--output-dir=new", "--part-suffix", suffix, status=2)
    with pytest.raises(fastmr.Error, match="`partitioner` must be"):
        fastmr.Counts().save_parts("new", partitioner="sorted")
    assert not os.path.exists("new")
