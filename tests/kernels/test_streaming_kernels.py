"""The Streaming kernels, in this process so that the sanitizers see them."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmr._kernels.hadoop.keyfields import KeyFields
from fastmr._kernels.hadoop.streaming import Protocol, Shuffle
from fastmr._kernels.runs.merge import Merger
from fastmr._kernels.runs.run import Run, RunWriter
from fastmr.jobs.streaming.properties import key_specs


def shuffled(lines, *, n_parts=1, partitioner=None, comparator=""):
    """Return the lines as reducers would read them, and the number of spills."""
    runs = []

    def spill(write):
        write(out := RunWriter())
        runs.append(Run(out.finish()))

    shuffle = Shuffle(
        1 << 20,
        spill,
        protocol=Protocol(separator=b"\t", n_key_fields=1, joiner=b"\t"),
        n_parts=n_parts,
        partitioner=partitioner and KeyFields(key_specs(partitioner), b","),
        comparator=KeyFields(key_specs(comparator), b","),
    )
    for start in range(0, len(lines), 999):
        shuffle.feed(b"".join(line + b"\n" for line in lines[start : start + 999]))
    shuffle.flush()
    text = b"".join(bytes(block) for block in Merger(runs).payloads_in(1 << 16))
    return text.splitlines(), len(runs)


def partition(key, state, n_parts):
    for byte in key:
        state = 31 * state + (byte ^ 128) - 128
    return (state & 0x7FFFFFFF) % n_parts


def key_of(line):
    return line.partition(b"\t")[0]


@pytest.fixture(scope="module")
def lines():
    draw = random.Random(0)
    return [
        b"\xe9%d,%d\t%d" % (draw.randrange(300), draw.randrange(-99, 99), n) for n in range(60_000)
    ]


def test_whole_keys_through_spills(lines):
    found, n_spills = shuffled(lines, n_parts=7)
    assert n_spills > 3
    assert found == sorted(lines, key=lambda line: (partition(key_of(line), 1, 7), key_of(line)))


def test_key_fields_through_spills(lines):
    def order(line):
        name, number = key_of(line).split(b",")
        return partition(name, 0, 3), -int(number), name

    found, n_spills = shuffled(lines, n_parts=3, partitioner="-k1,1", comparator="-k2,2nr -k1,1")
    assert n_spills > 3
    assert found == sorted(lines, key=order)


def test_a_long_line_keeps_its_place():
    long = b"x" * (5 << 20)
    lines = [b"k\t1", b"k\t" + long, long + b"\t", b"k\t2", b"a\t3"]
    assert shuffled(lines)[0] == sorted(lines, key=key_of)


@given(st.lists(st.sampled_from([b"a", b":", b"::", b"\n", b"\r", b"\r\n"])).map(b"".join))
def test_lines_are_split_at_any_line_end(block):
    def rewritten(line):
        fields = line.split(b"::")
        return b"::".join(fields[:2]) + b"=" + b"::".join(fields[2:]) + b"\n"

    protocol = Protocol(separator=b"::", n_key_fields=2, joiner=b"=")
    assert bytes(protocol.rewrite(block)) == b"".join(map(rewritten, block.splitlines()))
