"""Tables, buckets and spills. These also run under the sanitizers."""

import random
from collections import Counter

import pytest
import reference
from helpers import write
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import in_caller, texts

import fastmr
from fastmr._kernels.runs import export
from fastmr.jobs.counting.words import WordJob
from fastmr.results.ranking import commonest

DRAW = random.Random(0)
SHAPES = {
    "random": lambda n: f"{DRAW.getrandbits(4 * DRAW.randrange(4, 40)):x}",
    "sorted": lambda n: f"{n // 2:09}",
    "falling": lambda n: f"{10**9 - n}",
    "one prefix": lambda n: f"{'p' * 70}{n * 7919 % 100_003}",
    "a deep tree": lambda n: f"{n % 90_001:b}".replace("0", "aaaa"),
    "zeros": lambda n: "a" + "\0" * (n % 41) + str(n) * (n % 3),
    "changing": lambda n: f"a{n % 50}" if n < 60_000 else f"zé{n}",
    "recurring": lambda n: f"{n % 9_000}" + "x" * (n % 9_000 % 40),
}


def ranked(counts):
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def top_of(job, top):
    with job.open_engine() as engine:
        runs = commonest(job.run(engine, top=top), top).store()
        return [item for run in runs for item in export.items(run.holder.open())]


@pytest.mark.parametrize("shape", SHAPES)
def test_many_keys_in_a_small_budget(shape):
    keys = [SHAPES[shape](n) for n in range(200_000)]
    path, expected = write("a.txt", "\n".join(keys)), Counter(keys)
    counts = fastmr.word_count(path, workers=0, memory="16M")
    assert list(counts.items()) == sorted(expected.items())
    job = WordJob(path, workers=0, memory="16M", min_count=2)
    assert top_of(job, 500) == [item for item in ranked(expected)[:500] if item[1] > 1]
    assert job.counters["reduce_input_groups"] == len(expected)
    assert job.counters["reduce_output_records"] == sum(n > 1 for n in expected.values())


def test_a_vocabulary_that_comes_again_is_taken_back_into_the_tables(simd_level):
    keys = [f"{n:x}" + "-" * (n % 3 * 13) for n in range(250_000)]
    job = WordJob(write("a.txt", " ".join(keys * 4)), workers=0)
    with job.open_engine() as engine:
        (run,) = job.count(engine)
    assert run.size < 1.3 * sum(len(key) + 2 for key in keys)
    assert fastmr.word_count("a.txt", workers=0) == dict.fromkeys(keys, 4)


def test_folded_keys_and_large_counts_come_together():
    words = [f"{'kK'[n % 2]}ey{n // 2}" for n in range(300_000)] + ["KEY7"] * 20_000
    counts = fastmr.word_count(write("a.txt", " ".join(words)), lower=True, workers=0, memory="16M")
    assert counts == Counter(map(str.lower, words))


@settings(max_examples=max(settings().max_examples // 4, 1))
@given(
    st.lists(st.sampled_from(["a", "b", "\0", "c" * 7, "d" * 15, "é" * 8, "f" * 200]), min_size=1),
    st.integers(0, 2**32),
    st.integers(2_000, 200_000),
)
def test_buckets_of_keys_that_share_their_starts(parts, seed, chunk_size):
    draw = random.Random(seed)
    keys = ["".join(draw.choices(parts, k=draw.randrange(1, 9))) for _ in range(6_000)]
    counts = fastmr.word_count(write("a.txt", " ".join(keys)), workers=0, chunk_size=chunk_size)
    assert list(counts.items()) == sorted(Counter(keys).items())


@given(texts, st.integers(1, 4), st.integers(1, 3), in_caller)
def test_dropping_rare_keys_early_changes_nothing(text, top, min_count, resources):
    every = reference.word_count(text, "chars")
    job = WordJob(write("input.txt", text), tokens="chars", min_count=min_count, **resources)
    assert top_of(job, top) == [item for item in ranked(every)[:top] if item[1] >= min_count]
    assert job.counters["reduce_input_groups"] == len(every)
    assert job.counters["map_output_records"] == sum(every.values())
