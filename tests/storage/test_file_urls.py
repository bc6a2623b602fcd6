"""Local files that are named by URLs."""

import os
from pathlib import Path

import pytest
from helpers import parts, posix_only, write

import fastmr

pytestmark = posix_only

SPELLINGS = [
    "mine.txt",
    "file://{folder}/mine.txt",
    "FILE://localhost{folder}//./mine.txt",
    "local://{folder}/link",
    "file://mine.txt",
    "file://./mine.txt",
    "file://~/mine.txt",
]


@pytest.mark.parametrize("source", SPELLINGS)
def test_an_input_is_not_replaced_under_another_name(source, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    os.symlink(write("mine.txt", "precious"), "link")
    counts = fastmr.word_count(source.format(folder=tmp_path))
    for output in SPELLINGS:
        with pytest.raises(fastmr.Error, match="one of the inputs"):
            counts.save(output.format(folder=tmp_path))
    assert Path("mine.txt").read_text() == "precious"


def test_folders_globs_and_outputs(tmp_path):
    write("in/a.txt", "a")
    counts = fastmr.word_count([f"file://{tmp_path}/in", f"file://{tmp_path}/*/*.txt"])
    counts.save(f"file://{tmp_path}/a.tsv")
    counts.save_parts(f"file://{tmp_path}/out")
    assert Path("a.tsv").read_bytes() == parts("out")["part-r-00000"] == b"a\t2\n"
    assert fastmr.load(f"file://{tmp_path}/out") == {"a": 2}
