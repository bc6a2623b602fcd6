"""mrjob's jobs, against mrjob's own inline runner."""

import json
import subprocess
import sys
from pathlib import Path

import mrjob.examples
import pytest
from helpers import ROOT, cli, refusal, write
from hypothesis import example, given
from hypothesis import strategies as st

from fastmr._kernels.objects import json_pairs

EXAMPLES = Path(mrjob.examples.__file__).parent
DOCUMENTS = sorted(EXAMPLES.glob("docs-to-classify/*"))
IMPORTS = "from mrjob.job import MRJob\nfrom mrjob.step import *\nfrom mrjob.protocol import *\n"


def script(body):
    return write("jobs/job.py", f"{IMPORTS}{body}\nif __name__ == '__main__':\n    Job.run()\n")


def compare(job, *arguments, ours=("--workers=0",), **options):
    """Check that both print the same lines, and return fastmr's run."""
    command = [sys.executable, job, *map(str, arguments), "--no-conf", "--num-cores=1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as theirs:
        done = cli("run", job, *arguments, *ours, **options)
        expected, log = theirs.communicate()
    assert expected, log.decode()
    assert sorted(done.stdout.split(b"\n")) == sorted(expected.split(b"\n"))
    return done


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("mr_word_freq_count", []),
        ("mr_next_word_stats", []),
        ("mr_wc", []),
        ("mr_count_lines_by_file", []),
        ("mr_most_used_word", []),
        ("mr_most_used_word", ["--stop-words-file", "stop_words.txt"]),
        ("mr_text_classifier", ["--max-ngram-size", 1, "--no-test-set"]),
    ],
)
def test_its_examples(name, flags, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "0")  # the classifier writes a set's items
    write("stop_words.txt", "the\nand\n")
    ours = ["--workers=2", "--chunk-size=2K"] if "stats" in name or flags else ["--workers=0"]
    compare(EXAMPLES / f"{name}.py", *DOCUMENTS, *flags, ours=ours)


def test_hooks_counters_flags_and_jobconf():
    job = script("""
import os, threading
from mrjob.compat import jobconf_from_env as conf
LOCK = threading.Lock()
print("loaded", file=__import__("sys").stderr)
class Job(MRJob):
    JOBCONF = {"my.flag": True}
    DIRS = ["data"]
    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--top", type=int, required=True)
        self.add_passthru_arg("-x", action="append")
    def first(self):
        self.name = conf("map.input.file")
        yield "settings", [conf("my.flag"), conf("a.b"), conf("own"), os.environ["E"]]
        yield "settings", [self.options.x, self.is_task(), open("data/n").read()]
    def words(self, _, line):
        for word in line.split():
            self.increment_counter("text", "words")
            self.set_status("busy")
            yield {"word": (word,)}, (self.name, 1.5)
    def once(self, key, values):
        yield key, sorted(set(map(repr, values)))
    def distinct(self, key, lists):
        yield repr(key), sorted({text for texts in lists for text in texts})
    def start(self):
        self.seen = []
    def note(self, key, values):
        self.seen.append([key, list(values)])
    def end(self):
        for key, values in self.seen:
            yield key, [values, self.options.top]
    def steps(self):
        return [
            MRStep(mapper_init=self.first, mapper=self.words, combiner=self.once,
                   reducer=self.distinct, jobconf={"own": 1}),
            MRStep(mapper=lambda key, value: [(key.upper(), value)]),
            MRStep(reducer_init=self.start, reducer=self.note, reducer_final=self.end),
        ]
""")
    write("jobs/data/n", "7")
    inputs = write("a.txt", "a é b\r\na\n"), write("b.txt", b"b caf\xe9")
    flags = "--top", 3, "-x", "1", "-x=-2", "-D", "a.b=c", "--cmdenv", "E=e"
    done = compare(job, *inputs, *flags, ours=["--workers=2"])
    assert done.stderr.replace(b"loaded", b"").split() == [b"text.words", b"6"]
    assert "--top" in cli("run", job, *inputs, status=2).stderr.decode()


@pytest.mark.parametrize("internal", ["PickleProtocol", "BytesProtocol"])
def test_protocols(internal):
    job = script(f"""
class Line(bytes): pass
class Job(MRJob):
    INPUT_PROTOCOL = BytesValueProtocol
    INTERNAL_PROTOCOL = {internal}
    OUTPUT_PROTOCOL = BytesProtocol
    SORT_VALUES = True
    def mapper(self, _, line):
        yield line[:1], Line(line) if {internal} is PickleProtocol else line[1:] or None
    def reducer(self, key, values):
        yield key, b"\\r\\n".join(value or b"none" for value in values)
""")
    compare(job, write("a.txt", b"a\xff\na\tb\nb\n\xe9z\n\xe9a\n"))


def test_one_reducer_sees_every_key_and_tasks_have_numbers():
    job = script("""
from mrjob.compat import jobconf_from_env
class Job(MRJob):
    def mapper(self, _, line):
        yield line, int(jobconf_from_env("mapreduce.task.partition"))
    def reducer_init(self):
        self.keys, self.tasks = 0, set()
    def reducer(self, key, tasks):
        self.keys += 1
        self.tasks.update(tasks)
    def reducer_final(self):
        yield self.keys, sorted(self.tasks)
""")
    source = write("a.txt", "".join(f"{n}\n" for n in range(9999)))
    n_keys, tasks = cli("run", "--workers", 2, job, source).stdout.split(b"\t")
    assert n_keys == b"9999"
    assert json.loads(tasks) == list(range(max(len(json.loads(tasks)), 2)))


def test_an_empty_input_and_a_pipe():
    compare(EXAMPLES / "mr_wc.py", write("empty.txt", ""))
    for flag in ("--workers=2", "--limit=2"):
        done = cli("run", EXAMPLES / "mr_word_freq_count.py", "-", flag, input=b"caf\xe9\n" * 2)
        assert done.stdout == b'"caf\\u00e9"\t2\n'


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("mr_grep.py -e a", "mapper_cmd"),
        ("mr_spark_wordcount.py", "SparkStep"),
        ("mr_jar_step_example.py", "JarStep"),
        ("mr_log_sampler.py", "--sample-size"),
    ],
)
def test_what_cannot_run_is_named(arguments, named):
    name, *flags = arguments.split()
    assert named in refusal("run", EXAMPLES / name, ROOT / "LICENSE", *flags, status=2)


def test_a_failure_shows_the_record_and_the_users_own_line():
    job = script("class Job(MRJob):\n    def mapper(self, _, line):\n        yield line, int(line)")
    message = cli("run", job, write("a.txt", "1\nx"), status=1).stderr.decode()
    assert message.startswith("fastmr: the mapper failed on a.txt, line 2: 'x'")
    assert message.count("File ") == message.count("yield line, int(line)") == 1


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())
THINGS = st.recursive(
    SCALARS | st.text(st.characters(max_codepoint=127)),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@example([2**64, -(10**40), 1e308, 5e-324], ["\ud800", float("inf"), "\x7f"])
@given(THINGS, THINGS)
def test_the_kernel_writes_and_reads_as_json_does(key, value):
    texts = json.dumps(key), json.dumps(value)
    assert list(json_pairs.Writer(as_lines=False).write([(key, value)])) == [texts]
    assert list(json_pairs.Writer(as_lines=True).write([(key, value)])) == [
        ("\t".join(texts), None)
    ]
    read_key, values = json_pairs.read_group(texts[0], [texts[1]] * 2)
    assert repr([read_key, *values]) == repr([*map(json.loads, [*texts, texts[1]])])
