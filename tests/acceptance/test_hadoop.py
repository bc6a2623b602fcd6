"""Byte for byte against real Hadoop and real Java."""

import os
import random
import subprocess

import pytest
from helpers import ROOT, cli, jars, parts, program, write

import fastmr

AWKWARD = {
    "line-ends": b"a\nb\rc\r\nd\n\re\r\r\nf",
    "blank": b"\n\n",
    "cr": b"a\r",
    "empty": b"",
    "bom-alone": b"\xef\xbb\xbf",
    "bom-newline": b"\xef\xbb\xbf\n",
    "two-boms": b"\xef\xbb\xbf\xef\xbb\xbfa\n\xef\xbb\xbfb\n",
    "delimiters": "a b\tc\fd\ve\xa0f\0g\x1ch\x85i\u2028j\u3000k\n".encode(),
    "spaces": b" a\na  b\na  \n  a  b  \n   \na \r\n\r\na\tb c\n",
    "order": "😀 ～ é b ab a\x01 a _ B 9 10 the hello Hadoop 中文".encode(),
    "bad-bytes": b"\xff \xfe \xef\xbf\xbd \xe4\xb8 \xc0\x80 a\xf0\x90\x80b\n",
    "long": b"x" * 3_000_000 + b" y",
    "_hidden": b"unseen",
}
WORD_JOBS = [
    (tokens, source, reducers)
    for tokens in ("whitespace", "single-space")
    for source in ("awkward", "bible.txt")
    for reducers in (1, 3)
] + [("ascii", "bible.txt", 1), ("ascii", "accents.txt", 1)]
KEY_JOBS = [
    ("-k1,1", "-k2,2nr -k1,1 -k3"),
    ("-k2", "-k1,1r -k2,2n -k3"),
    ("-k1.2,1.2 -k3,3", "-k3r"),
    ("", "-r"),
]


def keys():
    draw = random.Random(0)
    names, numbers = (
        ["ab", "ac", "b ", "中文", "éa"],
        ["-2", "-1.5", "abc", "1e3", "1.5", "007", "9", "10"],
    )
    return "".join(f"{draw.choice(names)},{draw.choice(numbers)},{n}\n" for n in range(200))


@pytest.fixture(scope="module")
def hadoop(tmp_path_factory):
    """A folder with the inputs, and with Hadoop's output for each job under its number."""
    folder = tmp_path_factory.mktemp("hadoop")
    for name, contents in AWKWARD.items():
        write(folder / "awkward" / name, contents)
    write(folder / "bible.txt", subprocess.check_output([program("bible"), "gen1:1-rev22:21"]))
    write(folder / "accents.txt", "\ufeffcafé naïve 中文abc\r\ndon't x_1 3.14 ４２\n")
    write(folder / "keys.txt", keys())
    jobs = [(tokens, source, reducers, "") for tokens, source, reducers in WORD_JOBS]
    jobs += [("keys", "keys.txt", 3, "|".join(options)) for options in KEY_JOBS]
    arguments = [
        str(word)
        for number, (rule, source, reducers, options) in enumerate(jobs)
        for word in (rule, folder / source, folder / str(number), reducers, options)
    ]
    source = ROOT / "tests" / "acceptance" / "Jobs.java"
    subprocess.run([program("javac"), "-cp", jars("hadoop"), "-d", folder, source], check=True)
    class_path = f"{jars('hadoop')}{os.pathsep}{folder}"
    subprocess.run([program("java"), "-cp", class_path, "Jobs", *arguments], check=True)
    return folder


@pytest.mark.parametrize("resources", [{}, {"workers": 2, "chunk_size": 99_991}])
@pytest.mark.parametrize(("tokens", "source", "reducers"), WORD_JOBS)
def test_part_files(hadoop, tokens, source, reducers, resources):
    counts = fastmr.word_count(hadoop / source, tokens=tokens, errors="replace", **resources)
    counts.save_parts("out", reducers)
    theirs = hadoop / str(WORD_JOBS.index((tokens, source, reducers)))
    assert parts("out") == parts(theirs)
    assert fastmr.load(theirs) == counts


@pytest.mark.parametrize(("partitioner", "comparator"), KEY_JOBS)
def test_key_fields(hadoop, partitioner, comparator):
    cli(
        "stream", "-input", hadoop / "keys.txt", "-output", "out", "-mapper", "cat",
        "-numReduceTasks", 3, "-D", "mapreduce.map.output.key.field.separator=,",
        "-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner",
        "-D", f"mapreduce.partition.keypartitioner.options={partitioner}",
        "-D", "mapreduce.job.output.key.comparator.class=KeyFieldBasedComparator",
        "-D", f"mapreduce.partition.keycomparator.options={comparator}",
    )  # fmt: skip
    theirs = parts(hadoop / str(len(WORD_JOBS) + KEY_JOBS.index((partitioner, comparator))))
    assert parts("out") == {name.replace("-r-", "-"): text for name, text in theirs.items()}
