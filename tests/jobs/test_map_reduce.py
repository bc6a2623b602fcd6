import math
import os
import pickle
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import reference
from helpers import cli, linux_only, many_words, parts, peak_memory, python, refusal, write

import fastmr


def lines(*texts):
    return write("input.txt", "".join(f"{text}\n" for text in texts))


def test_a_job_with_a_combiner_in_workers():
    def mapper(line):
        fastmr.context().count("letters", len(line))
        for word in line.split():
            yield word, 1

    def add(word, counts):
        yield word, sum(counts)

    text = many_words(3000, 500)
    result = fastmr.map_reduce(write("a.txt", text), mapper, add, combiner=add, workers=2)
    assert list(result) == list(result) == sorted(Counter(text.split()).items())
    assert list(pickle.loads(pickle.dumps(result))) == list(result)
    assert result.counters == {
        "map_input_records": 3000,
        "map_output_records": 24000,
        "reduce_input_groups": len(result),
        "reduce_output_records": len(result),
        "letters": len(text) - 3000,
    }


@pytest.mark.parametrize("reducer", [None, "list"])
def test_input_order_is_kept(reducer):
    result = fastmr.map_reduce(
        lines(*range(5000)), lambda n: [("k", int(n))], reducer, chunk_size=99
    )
    assert list(result) == (
        [("k", list(range(5000)))] if reducer else [("k", n) for n in range(5000)]
    )


def test_equal_keys_are_one_group_under_the_first():
    keys = [np.int64(2), 2.0, 2, 100, -3, 20, 8, (np.str_("a"), np.float32(1)), ("a", True)]
    result = fastmr.map_reduce(lines(*range(9)), lambda i: [(keys[int(i)], 1)], "sum", chunk_size=1)
    assert repr(list(result)) == "[(-3, 1), (2, 3), (8, 1), (20, 1), (100, 1), (('a', 1.0), 2)]"


def test_parts_do_not_depend_on_the_hash_seed():
    job = write(
        "job.py", "def mapper(w):\n    return [(w, 1), ((w, 1), 1), (None, 1)]\nreducer = 'sum'"
    )
    for seed in "12":
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        cli("run", job, lines(*"abcdef"), "--output-dir", seed, "--reducers", 3, env=environment)
    assert parts("1") == parts("2")
    assert b"null\t6\n" in b"".join(parts("1").values())


@pytest.mark.parametrize("chunk_size", [50, None])
def test_sums_are_exact(chunk_size):
    draw = random.Random(0)
    floats = [draw.uniform(-1, 1) * 10 ** draw.randrange(-20, 20) for _ in range(500)]

    def mapper(line):
        return [("float", float(line)), ("int", 2**63 + 1), ("small", 2**31 - 1)]

    assert dict(fastmr.map_reduce(lines(*floats), mapper, "sum", chunk_size=chunk_size)) == {
        "float": math.fsum(floats),
        "int": 500 * (2**63 + 1),
        "small": 500 * (2**31 - 1),
    }


def test_values_are_taken_as_they_were_when_emitted():
    def mapper(line):
        seen = []
        for word in line.split():
            seen.append(word)
            yield "k", seen

    assert dict(fastmr.map_reduce(lines("a b"), mapper, "list", workers=0)) == {
        "k": [["a"], ["a", "b"]]
    }


def test_repeated_values_are_still_separate_objects():
    def reducer(key, lists):
        for values in lists:
            values.append(len(values))
            yield key, values

    result = fastmr.map_reduce(
        lines("a", "a"), lambda a: [(a, ["a long value"])], reducer, workers=0
    )
    assert list(result) == [("a", ["a long value", 1])] * 2


def test_chains_joins_and_counts_as_a_source():
    counts = fastmr.word_count(lines("a b b c c"))
    by_count = fastmr.map_reduce(counts, lambda pair: [(pair[1], pair[0])], "list")
    assert dict(fastmr.map_reduce(by_count, lambda pair: [(len(pair[1]), 1)], "sum")) == {
        1: 1,
        2: 1,
    }

    def tag(record):
        yield record[0], fastmr.context().source_index

    joined = fastmr.map_reduce(
        [counts, [write("x", "b"), write("y", "c")], fastmr.texts(["a"])], tag, "list"
    )
    assert dict(joined) == {"a": [0, 2], "b": [0, 1], "c": [0, 1]}


@pytest.mark.parametrize("key", [["a"], {"a"}, math.nan, ("a", math.nan), np.float64("nan")])
@pytest.mark.parametrize("reducer", [None, "sum"])
def test_a_bad_key_is_named_with_its_record(key, reducer):
    with pytest.raises(fastmr.JobError, match=r"(?s)line 1: 'the record'.*(\['a'\]|\{'a'\}|nan)"):
        fastmr.map_reduce(lines("the record"), lambda _: [(key, 1)], reducer, workers=0)


@pytest.mark.parametrize(
    ("mapper", "reducer"),
    [
        (lambda line: ["ab"], None),
        (lambda line: "ab", None),
        (lambda line: (line, 1), None),
        (lambda line: {(1, 2): 3}, None),
        (lambda line: [(1, 2, 3)], None),
        (lambda line: [(line, 1)], lambda key, values: sum(values)),
    ],
)
def test_a_wrong_shape_shows_the_right_one(mapper, reducer):
    with pytest.raises(fastmr.JobError, match="yield key, value"):
        fastmr.map_reduce(lines("ab"), mapper, reducer, workers=0)


def test_other_misuse():
    def job(reducer, **options):
        return fastmr.map_reduce(
            lines("a", "a"), lambda w: [(w, "1")], reducer, workers=0, **options
        )

    with pytest.raises(fastmr.JobError, match="must keep its key"):
        job(lambda key, values: [], combiner=lambda key, values: [("other", 1)])
    with pytest.raises(fastmr.JobError, match="only numbers"):
        job("sum")
    with pytest.raises(fastmr.JobError, match=r"list\(values\)"):
        job(lambda key, values: [(key, values)])
    with pytest.raises(ValueError, match="`reducer` must be"):
        job("median")
    with pytest.raises(fastmr.Error, match="only inside"):
        fastmr.context()
    with pytest.raises(fastmr.JobError, match="setup failed"):
        job(None, setup=sys.exit)
    with pytest.raises(fastmr.JobError, match="NaN has no place"):
        fastmr.map_reduce(lines("a"), lambda w: [(w, (1, math.nan))], "list", sort_values=True)
    lock = threading.Lock()
    with pytest.raises(fastmr.JobError, match="`setup`"):
        fastmr.map_reduce(lines("a"), lambda line: [(line, lock.locked())])


def test_a_failure_shows_its_place_and_stops_the_other_workers():
    class Odd(Exception):
        def __init__(self, code, detail):
            super().__init__(f"{code}: {detail}")
            self.code = code

    def mapper(line):
        if line == "0":
            time.sleep(600)
        if line == "70000":
            raise Odd(7, "odd")

    with pytest.raises(fastmr.JobError) as caught:
        fastmr.map_reduce(lines(*range(200_000)), mapper, workers=2)
    message = str(caught.value).splitlines()
    assert message[0] == "the mapper failed on input.txt, line 70001: '70000'"
    assert 'raise Odd(7, "odd")' in message[3]
    assert len(message) <= 6
    assert isinstance(caught.value.__cause__, Odd)
    assert caught.value.__cause__.code == 7


def test_a_reducers_failure_names_the_key():
    with pytest.raises(fastmr.JobError, match="reducer failed on the key 'a'") as caught:
        fastmr.map_reduce(lines("a"), lambda w: [(w, 0)], lambda w, n: [(w, 1 / next(n))])
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_each_call_sees_the_callers_state_as_it_is():
    script = """
import collections, dataclasses, functools, os, pathlib, threading
import fastmr
print("body")
lock = threading.Lock()
threading.Thread(target=lock.acquire).start()
def run(mapper, **options):
    return fastmr.map_reduce(fastmr.texts(["x"]), mapper, **options)

for N in 1, 2:
    pathlib.Path("helper.py").write_text(f"M = {N}")
    import helper
    os.mkdir(f"d{N}")
    os.chdir(f"d{N}")
    os.environ["E"] = str(N)
    print(*run(lambda _: [(N, (helper.M, os.getcwd()[-1], os.environ["E"]))]))
    os.chdir("..")

@functools.cache
def loaded(depth):
    return loaded(depth - 1) if depth else "loaded"
def setup():
    global TABLE
    TABLE = {"x": loaded(2)}
print(*run(lambda line: [(line, TABLE[line])], setup=setup))

@dataclasses.dataclass
class Point:
    x: int
Pair = collections.namedtuple("Pair", "a b")
points = run(lambda _: [(Pair(1, 2), Point(3))], reducer="list")
((key, value),) = fastmr.map_reduce(points, lambda pair: [pair])
print(type(key) is Pair, value == [Point(3)])
"""
    assert python(script).splitlines() == [
        "body", "(1, (1, '1', '1'))", "(2, (1, '2', '2'))", "('x', 'loaded')", "True True",
    ]  # fmt: skip


def test_a_function_typed_into_python():
    code = "from fastmr import *\ndef m(s): yield s, 1\nprint(*map_reduce(texts(['aa']), m))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"('aa', 1)"


def test_setup_runs_once_in_each_worker():
    def setup():
        with open(f"setup-{os.getpid()}", "x"):
            pass

    fastmr.map_reduce(lines(*range(9999)), lambda n: [(n, 1)], "sum", setup=setup, workers=2)
    assert len([name for name in os.listdir() if name.startswith("setup-")]) == 2


@pytest.mark.parametrize("workers", [0, 2])
def test_print_never_mixes_with_the_result(workers):
    job = """
import os
print("top")
def mapper(line):
    print("noise")
    os.system("echo child")
    yield line, 1
"""
    job = write("job.py", job)
    done = cli("run", job, lines("a"), "--workers", workers)
    assert (done.stdout, done.stderr.split()) == (b"a\t1\n", [b"top", b"noise", b"child"])


def test_the_command_shows_only_the_users_traceback():
    job = write("job.py", "def mapper(line):\n    yield line, int(line)\n")
    message = cli("run", job, lines(1, "x"), status=1).stderr.decode()
    assert message.startswith("fastmr: the mapper failed on input.txt, line 2: 'x'")
    assert message.count("File ") == 1


def test_a_drawn_job_in_workers_matches_the_reference():
    def mapper(line):
        return [((len(word), word[:3]), word) for word in line.split()]

    def reducer(key, words):
        return [(word, key) for word in list(words)[:3]]

    text = many_words(5000, 2000, seed=1)
    result = fastmr.map_reduce(write("a.txt", text), mapper, reducer, workers=3)
    assert list(result) == reference.map_reduce(text.splitlines(), mapper, reducer)


def test_a_job_file_named_like_a_standard_module():
    for name in ("queue", "select", "random"):
        write(f"jobs/{name}.py", "import random, helper\ndef mapper(a): yield a, helper.one()")
    write("jobs/helper.py", "def one(): return 1")
    assert cli("run", "jobs/random.py", write("a.txt", "a")).stdout == b"a\t1\n"


@pytest.mark.parametrize("workers", [0, 2])
def test_changes_to_the_users_own_modules_reach_the_workers(workers):
    write("rules.py", """
import threading
WORDS, LIMIT, SEEN, LOCKS = {"dog"}, 1, [], [threading.Lock()]
def is_wanted(word, words=WORDS): return word in words
""")  # fmt: skip
    write("package/late.py", "import package.plugins\npackage.plugins.NAMES.append(1)\nSIZES = {}")
    write("package/plugins.py", "NAMES = []")
    write("unused.py", "print('imported', file=open('log', 'a'))\nN = 1")
    script = f"""
import fastmr, rules, unused, package.late
rules.WORDS.add("cat")
rules.LIMIT, rules.NEW, package.late.SIZES["a"] = 2, ("new",), [1.5]
def setup():
    rules.SEEN.append("setup")
def mapper(word):
    import package.late as late, package.plugins as plugins
    yield word, (rules.is_wanted(word), rules.LIMIT, rules.NEW, rules.SEEN, late.SIZES)
    yield word, plugins.NAMES
print(*fastmr.map_reduce(fastmr.texts(["cat"]), mapper, setup=setup, workers={workers}))
"""
    assert python(script) == "('cat', (True, 2, ('new',), ['setup'], {'a': [1.5]})) ('cat', [1])\n"
    assert Path("log").read_text() == "imported\n"


@pytest.mark.parametrize("unset", ["", "PATTERNS = None", "PATTERNS = []"])
def test_a_module_that_the_caller_has_loaded_lazily_loads_again_in_a_worker(unset):
    write("rules.py", f"""
import re
is_loaded, IS_STRICT = False, False
{unset}
def matches(word):
    global is_loaded, PATTERNS
    if not is_loaded:
        is_loaded, PATTERNS = True, [re.compile("c.t")]
    return any(pattern.match(word) for pattern in PATTERNS), IS_STRICT
""")  # fmt: skip
    script = """
import fastmr, rules
rules.IS_STRICT = rules.matches("cot")[0]
print(*fastmr.map_reduce(fastmr.texts(["cat"]), lambda word: [rules.matches(word)]))
"""
    assert python(script) == "(True, True)\n"


@pytest.mark.parametrize(
    ("extra", "advice"),
    [
        ("def reduce(key, values): pass", "name it reducer"),
        ("combine = lambda key, values: []", "name it combiner"),
        ("def mapper_init(): pass", "name it setup"),
        ("def mapper_final(): pass", "make mapper a class"),
        ("SORT_VALUES = True", "name it sort_values"),
    ],
)
def test_a_part_of_a_job_file_is_not_ignored_for_its_name(extra, advice):
    job = write("job.py", f"def mapper(line): yield line, 1\n{extra}")
    assert advice in refusal("run", job, lines("a"), status=2)


def test_a_job_file_may_import_reduce_and_have_helpers_of_any_name():
    job = "from functools import reduce\ndef cleanup(a): return a * 2\n"
    job += "def mapper(line): yield cleanup(line), 1"
    assert cli("run", write("job.py", job), lines("a")).stdout == b"aa\t1\n"


def test_a_traceback_is_shown_whatever_its_path():
    job = write("fastmr_kernels/_kernels/job.py", "def mapper(line):\n    yield line, int(line)\n")
    assert cli("run", job, lines("x"), status=1).stderr.count(b"line 2, in mapper") == 1


def test_numpy_times_are_saved_as_times():
    times = np.array(["2020-01-01T00:00:01", "2020-01-01T00:00:01.000000001"], "M8[ns]")
    result = fastmr.map_reduce(lines(0, 1), lambda i: [(times[int(i)], 1)], "sum", workers=0)
    result.save("out.tsv")
    assert Path("out.tsv").read_text() == f"2020-01-01T00:00:01\t1\n{times[1]}\t1\n"
    assert list(result.to_arrow()["key"].to_numpy()) == list(times)


@linux_only
@pytest.mark.parametrize(
    ("value", "n", "rest"),
    [
        ("'x' * 200", 1_000_000, "sort_values = True"),
        ("n % 999", 3_000_000, "sort_values = True"),
        ("b'x' * 200", 1_000_000, "def combiner(k, values): return [(k, v) for v in values]"),
        ("Decimal(n) if n else 0.5", 600_000, "reducer = 'sum'"),
        ("float(n or 'nan')", 3_000_000, "reducer = 'max'"),
    ],
)
def test_one_large_group_stays_near_the_budget(value, n, rest):
    job = f"""
from decimal import Decimal
def mapper(line):
    for n in range({n}):
        yield "k", {value}
def reducer(key, values):
    yield key, sum(1 for _ in values)
{rest}
"""
    assert peak_memory("run", write("job.py", job), lines("a"), "-o", "out.tsv") < 90


@linux_only
def test_a_long_line_costs_a_mapper_under_three_times_its_size():
    job = write("job.py", "def mapper(line): yield 'size', len(line)")
    assert peak_memory("run", job, lines("x" * (60 << 20)), "-o", "out.tsv") < 3 * 60
    assert Path("out.tsv").read_text() == f"size\t{60 << 20}\n"
