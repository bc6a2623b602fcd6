import gzip
import os
import sys
from collections import Counter

import pytest
from helpers import cli, linux_only, many_words, parts, peak_memory, posix_only, refusal, tsv, write

pytestmark = posix_only

WORDS = "awk '{for (i = 1; i <= NF; i++) print $i \"\\t1\"}'"
ADD = r"""awk -F'\t' '$1 != key && NR > 1 {print key "\t" n; n = 0}
{key = $1; n += $2} END {print key "\t" n}' """


def script(name, body):
    os.chmod(write(name, f"#!/bin/sh\n{body}\n"), 0o755)
    return f"./{name}"


def stream(text, *flags):
    cli("stream", "-input", write("in/a", text), "-output", "out", *flags)
    found = parts("out")
    assert found.pop("_SUCCESS") == b""
    assert list(map(int, sorted(name.removeprefix("part-") for name in found))) == list(
        range(len(found))
    )
    return [found[name] for name in sorted(found)]


@pytest.mark.parametrize(
    "flags", [[], ["-combiner", "./add"], ["--memory", "32M", "--chunk-size", "1M"]]
)
def test_word_count_gives_the_parts_that_counting_does(flags):
    text = many_words(60_000, 200_000)
    found = stream(
        text,
        "-mapper",
        script("words", WORDS),
        "-reducer",
        script("add", ADD),
        "-numReduceTasks",
        3,
        *flags,
    )
    cli("in/a", "--output-dir", "counted", "--reducers", 3)
    assert found == [parts("counted")[f"part-r-0000{n}"] for n in range(3)]
    assert sorted(b"".join(found).splitlines()) == tsv(Counter(text.split())).splitlines()


def test_bytes_are_never_decoded_and_lines_are_hadoops():
    text = b"\xef\xbb\xbfb\t1\t2\r\n\xff\ra\t\n\nb\t0"
    assert stream(text, "-mapper", "cat") == [b"\t\na\t\nb\t1\t2\nb\t0\n\xff\t\n"]


def test_key_fields_and_separators():
    flags = ["-Dstream.map.output.field.separator=.", "-D", "stream.num.map.output.key.fields=2"]
    assert stream("a.b.c\na.a\n", *flags, "-mapper", "cat", "-reducer", "cat") == [
        b"a.a\t\na.b\tc\n"
    ]


def test_map_only_has_a_part_for_each_split_in_input_order():
    write("in/0.gz", gzip.compress(b"zipped\n" * 9))
    mapper = script(
        "m",
        "echo $mapreduce_task_partition ${map_input_file##*/} $map_input_start; wc -l | tr -d ' '",
    )
    cli(
        "stream",
        "-input",
        "in/0.gz," + write("in/a", "123\n" * 5),
        "-output",
        "out",
        "-mapper",
        mapper,
        "-reducer",
        "NONE",
        "--chunk-size",
        8,
    )
    assert [text for _, text in sorted(parts("out").items())] == [
        b"", b"0 0.gz 0\t\n9\t\n", b"1 a 0\t\n3\t\n", b"2 a 8\t\n2\t\n", b"3 a 16\t\n0\t\n",
    ]  # fmt: skip


def test_one_reducer_reads_each_partition_and_one_with_no_input_is_not_heard():
    found = stream(
        "a\n" * 99,
        "-mapper",
        "cat",
        "-reducer",
        script("r", "wc -l | tr -d ' '"),
        "-numReduceTasks",
        3,
        "--chunk-size",
        10,
    )
    assert found == [b"", b"", b"99\t\n"]


def test_shipped_files_variables_and_counters():
    write("lib/m.py", """
import os, sys
print(open("table").read(), os.environ["WHO"], os.environ["my_setting"], sys.argv[1], sep="\\t")
print("reporter:counter:Group,Name,3\\nreporter:status:busy\\nlogged", file=sys.stderr)
""")  # fmt: skip
    done = cli(
        "stream", "-files", write("data/t.txt", "T") + "#table", "-D", "my.setting=S",
        "-input", write("a", "x"), "-output", "out", "-mapper", f"{sys.executable} m.py 'a b|c'",
        "-file", "lib/m.py", "-cmdenv", "WHO=W",
        "-D", "mapreduce.map.memory.mb=4096",
    )  # fmt: skip
    assert parts("out")["part-00000"] == b"T\tW\tS\ta b|c\n"
    assert done.stderr.split() == [b"logged", b"Group.Name", b"3"]


def test_a_script_need_not_be_executable():
    assert stream("a\n", "-mapper", write("m.sh", "tr a b\n")) == [b"b\t\n"]


def test_aggregate():
    rows = {
        "LongValueSum:z": "2 3", "DoubleValueSum:a": "1 2", "DoubleValueSum:b": "10000000",
        "LongValueMax:c": "3 10", "StringValueMax:d": "3 10", "UniqValueCount:e": "x y x",
        "ValueHistogram:f": "x y x",
    }  # fmt: skip
    text = "".join(f"{key}\t{value}\n" for key in rows for value in rows[key].split())
    assert stream(text, "-mapper", "cat", "-reducer", "aggregate") == [
        b"a\t3.0\nb\t1.0E7\nc\t10\nz\t5\nd\t3\ne\t2\nf\t2\t1\t2\t2\t1.5\t0.5\n"
    ]


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("echo oops >&2; exit 3", "exited with status 3"),
        ("echo oops >&2; sleep 600 2>&- & exit 4", "exited with status 4"),
        ("echo oops >&2", "exited without reading"),
        ("echo oops >&2; kill -9 $$", "killed by SIGKILL"),
    ],
)
@pytest.mark.parametrize("role", ["mapper", "combiner", "reducer"])
def test_a_program_that_fails_ends_the_job(role, body, problem, temp_dir):
    flags = {"-mapper": "cat", "-reducer": "cat", f"-{role}": script("bad", body)}
    job = ["-input", write("a", many_words(20_000, 99)), "-output", "out", "--temp-dir", temp_dir]
    said = cli(
        "stream", *job, *(word for pair in flags.items() for word in pair), status=1
    ).stderr.decode()
    assert "oops" in said
    assert f"the {role}" in said
    assert problem in said
    assert not os.path.exists("out")
    assert not os.listdir(temp_dir)


@pytest.mark.parametrize(
    "flags",
    [
        "-reducer org.example.MyReducer",
        "-partitioner org.example.MyPartitioner",
        "-inputformat org.apache.hadoop.mapred.SequenceFileAsTextInputFormat",
        "-D textinputformat.record.delimiter=x",
        "-D mapred.output.compress=true",
        "-libjars a.jar",
    ],
)
def test_what_is_not_supported_is_refused_by_name(flags):
    line = refusal(
        "stream",
        "-input",
        write("a", "x"),
        "-output",
        "out",
        "-mapper",
        "cat",
        *flags.split(),
        status=2,
    )
    assert "not supported" in line
    assert any(word.partition("=")[0].rpartition(".")[2] in line for word in flags.split())


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("echo a'b c'd ''", b"a b c d"),
        ("""printf %s| a"'"'' b\tc 'open end""", b"a|'|b\tc|open end|"),
    ],
)
def test_a_command_is_cut_into_words_as_by_hadoop(command, printed):
    assert stream("a\n", "-mapper", command)[0].rstrip() == printed


def test_a_backslash_in_a_property_is_no_escape():
    flags = ["-D", r"mapreduce.output.textoutputformat.separator=\t", "-mapper", "cat"]
    assert stream("a\tb\n", *flags) == [b"a\\tb\n"]


@pytest.mark.parametrize(
    ("setting", "counts"),
    [
        ("mapreduce.input.fileinputformat.split.minsize=20", [6, 4]),
        (f"mapred.min.split.size={2**63 - 1}", [10]),
    ],
)
def test_a_minimum_split_size(setting, counts):
    flags = ["-D", setting, "-mapper", "wc -l", "-reducer", "NONE", "--chunk-size", 8]
    assert list(map(int, stream("123\n" * 10, *flags))) == counts


def test_aggregate_takes_names_in_any_case():
    text = "longvaluesum:a\t2\nlongvaluesum:a\t3\nLONGVALUEMAX:b\t1\n"
    assert stream(text, "-mapper", "cat", "-reducer", "aggregate") == [b"b\t1\na\t5\n"]


@pytest.mark.parametrize(
    ("first_line", "cause"),
    [("#!/no/such/python -u\n", "interpreter '/no/such/python'"), ("#!/bin/sh\r\n", "Windows")],
)
def test_a_bad_interpreter_line_is_explained(first_line, cause):
    job = ["-input", write("a", "x"), "-output", "out", "-mapper", write("m", first_line)]
    assert cause in refusal("stream", *job)


@linux_only
@pytest.mark.parametrize("flags", ["-reducer NONE", "-reducer cat", "-combiner cat"])
def test_a_long_line_costs_at_most_three_times_its_size(flags):
    line = b"x" * (60 << 20)
    job = ["-input", write("a", line + b"\r\n"), "-output", "out", "-mapper", "cat"]
    interpreter = 25
    assert peak_memory("stream", *job, *flags.split()) < 3 * 60 + interpreter
    assert parts("out")["part-00000"] == line + b"\t\n"
