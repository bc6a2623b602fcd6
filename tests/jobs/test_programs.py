"""Classes, params and steps, and the errors that guide a user to them."""

import operator
import os
import re
from collections import Counter
from functools import partial

import pytest
from helpers import cli, many_words, refusal, write

import fastmr

SHARES = [{"workers": 0}, {"workers": 2, "chunk_size": 5000, "memory": "32M"}]


def words(line):
    return [(word, 1) for word in line.split()]


def counting_mapper():
    class Mapper:
        def __init__(self):
            self.counts = Counter()

        def __call__(self, line):
            self.counts.update(line.split())

        def finish(self):
            context = fastmr.context()
            assert context.path is context.offset is context.source_index is None
            context.count("mappers")
            return self.counts.items()

    return Mapper


@pytest.mark.parametrize("options", SHARES)
def test_each_map_task_makes_a_mapper_and_finishes_it(options):
    text = many_words(3000, 500)
    result = fastmr.map_reduce(write("a.txt", text), counting_mapper(), "sum", **options)
    assert dict(result) == Counter(text.split())
    assert 500 < result.counters["map_output_records"] <= 500 * result.counters["mappers"]


@pytest.mark.parametrize("options", SHARES)
def test_one_reducer_sees_every_key_in_order(options):
    class Numbered:
        def __init__(self, start):
            self.number = start

        def __call__(self, word, ones):
            self.number += 1
            yield word, self.number

        def finish(self):
            yield "", self.number

    text = many_words(3000, 2000)
    result = fastmr.map_reduce(write("a.txt", text), words, partial(Numbered, 10), **options)
    expected = [(word, n) for n, word in enumerate(sorted(set(text.split())), start=11)]
    assert list(result) == [*expected, ("", expected[-1][1])]
    assert result.counters["reduce_output_records"] == len(expected) + 1


def test_classes_finish_though_there_is_no_input():
    class Total:
        n = 0

        def __call__(self, *_):
            self.n += 1

        def finish(self):
            return [("calls", self.n)]

    empty = fastmr.map_reduce(write("a.txt", ""), lambda line: None, workers=0)
    for source in ("a.txt", fastmr.texts([]), empty):
        assert list(fastmr.map_reduce(source, Total, workers=0)) == [("calls", 0)]
        assert list(fastmr.map_reduce(source, lambda _: None, Total, workers=0)) == [("calls", 0)]


def test_a_failure_outside_a_record_says_where_it_was():
    class Late:
        def __call__(self, *_):
            return [("k", 1)]

        def finish(self):
            yield "k", 1 / 0

    class Early(Late):
        def __init__(self):
            raise OSError("no model")

    source = write("a.txt", "a")
    with pytest.raises(fastmr.JobError, match=r"(?s)mapper failed in finish.*1 / 0") as caught:
        fastmr.map_reduce(source, Late)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    with pytest.raises(fastmr.JobError, match=r"(?s)reducer could not be made.*no model"):
        fastmr.map_reduce(source, words, Early, workers=0)


class Finishing:
    def __call__(self, *_): ...
    def finish(self): ...


class Cleaning:
    def __call__(self, *_): ...
    def cleanup(self): ...


@pytest.mark.parametrize(
    ("parts", "advice"),
    [
        ({"reducer": sum}, '"sum"'),
        ({"reducer": len}, '"count"'),
        ({"reducer": list}, '"list"'),
        ({"reducer": "list", "combiner": max}, '"max"'),
        ({"reducer": operator.add}, "reducer(key, values)"),
        ({"reducer": lambda a, b: a + b}, "reducer(key, values)"),
        ({"reducer": lambda key, values: len(values), "sort_values": True}, "is an iterator"),
        ({"reducer": Finishing, "combiner": Finishing}, "`combiner` cannot be a class"),
        ({"reducer": Finishing()}, "give its class"),
        ({"reducer": Cleaning}, "name it finish"),
        ({"reducer": Counter}, "__call__"),
        ({"params": ["n"]}, "`params` must be a dict"),
    ],
)
def test_errors_say_what_to_write(parts, advice):
    with pytest.raises(fastmr.Error, match=re.escape(advice)) as caught:
        fastmr.map_reduce(write("a.txt", "a"), words, workers=0, **parts)
    assert "_kernels" not in str(caught.value)


def test_a_decimal_key_is_not_told_that_numbers_are_allowed():
    from decimal import Decimal

    with pytest.raises(fastmr.JobError, match="an int, a float") as caught:
        fastmr.map_reduce(write("a.txt", "1"), lambda n: [(Decimal(n), 1)], workers=0)
    assert "number" not in str(caught.value)


def test_a_breakpoint_in_a_worker_suggests_no_workers(monkeypatch):
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)
    with pytest.raises(fastmr.JobError, match="workers=0"):
        fastmr.map_reduce(write("a.txt", "a"), lambda _: breakpoint())
    job = write("job.py", "def mapper(line):\n    import pdb; pdb.set_trace()\n    yield 1, 1")
    assert b"--workers 0" in cli("run", job, "a.txt", status=1).stderr


def test_params_reach_every_function():
    def setup():
        assert fastmr.context().params == {"n": 3}

    result = fastmr.map_reduce(
        write("a.txt", "a"),
        lambda line: [(line, fastmr.context().params["n"])],
        lambda key, values: [(key, next(values) * fastmr.context().params["n"])],
        setup=setup,
        params={"n": 3},
    )
    assert list(result) == [("a", 9)]


STEPS = """
import collections, fastmr
Word = collections.namedtuple("Word", "text")
def mapper(line):
    for word in line.split():
        fastmr.context().count("words")
        yield Word(word), 1
def setup():
    global N
    N = int(fastmr.context().params["n"])
class Frequent:
    def __call__(self, pair):
        if pair[1] >= N:
            fastmr.context().count("words")
            yield pair[1], pair[0].text
steps = [dict(mapper=mapper, reducer="sum"), dict(mapper=Frequent, setup=setup)]
steps.append({"reducer": "list"})
"""


@pytest.mark.parametrize("workers", [0, 2])
def test_each_step_reads_the_one_before(workers):
    source = write("a.txt", "a b b\nc c d d d".encode("utf-16"))
    flags = "-D", "n=2", "--encoding", "utf-16", "--workers", workers
    done = cli("run", write("job.py", STEPS), source, *flags)
    assert done.stdout == b'2\t["b", "c"]\n3\t["d"]\n'
    assert done.stderr.split() == [b"words", b"11"]


@pytest.mark.parametrize(
    ("job", "advice"),
    [
        ("steps = []", "a list of dicts"),
        ("def steps(): pass", "a list of dicts"),
        ("steps = [{'mapper': len}, {'reduce': 'sum'}]", "step 2: it must be a dict of mapper"),
        ("steps = [{'reducer': 'sum'}]", "step 1: `mapper` must be"),
        ("steps = [{'mapper': len}]\nreducer = 'sum'", "put it in one of the steps"),
        ("steps = [{'mapper': len}]\ndef mapper(line): pass", "put it in one of the steps"),
    ],
)
def test_wrong_steps(job, advice):
    assert advice in refusal("run", write("job.py", job), write("a.txt", "a"), status=2)


def test_a_mapper_may_have_its_own_use_for_the_name_steps():
    job = write("job.py", "steps = 3\ndef mapper(line): yield line, steps")
    assert cli("run", job, write("a.txt", "a")).stdout == b"a\t3\n"


def test_the_bar_moves_in_the_reduce_and_shows_the_step():
    job = """
import time
def slow(key, values):
    time.sleep(0.06)
    yield key, 1
steps = [{"mapper": lambda line: [(line, 1)]}, {"reducer": slow}]
"""
    source = write("a.txt", "\n".join("abcdefgh"))
    shown = cli("run", write("job.py", job), source, "--progress", "--workers", 1).stderr.decode()
    assert "step 1/2, reading" in shown
    percentages = [int(n) for n in re.findall(r"step 2/2, reducing: +(\d+)%", shown)]
    assert any(0 < n < 100 for n in percentages)
    assert percentages[-1] == 100


def test_a_job_file_does_not_run_until_its_flags_are_accepted():
    job = write("job.py", "open('ran', 'w')\ndef mapper(line): yield line, 1")
    source = write("a.txt", "a")
    for words in ([job, "--help"], ["--help", job], ["absent.py", "--help"]):
        assert cli("run", *words).stdout.startswith(b"examples:")
    for wrong in ([], [source, "--topp", 1], [source, "--top", "x"], [source, "--reducers", 2]):
        refusal("run", job, *wrong, status=2)
    assert not os.path.exists("ran")
    assert (cli("run", job, source).stdout, os.path.exists("ran")) == (b"a\t1\n", True)
