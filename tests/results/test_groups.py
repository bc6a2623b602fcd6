"""Groups, and the command's grouped output."""

import io
import os
import pickle
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from building import groups_of
from helpers import write
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr
from fastmr.cli.delivery import Delivery
from fastmr.cli.terminal import grouped_bars
from fastmr.jobs.loading.job import LoadJob
from fastmr.results import ranking
from fastmr.results.output import Output

awkward = st.text("\0\1\2\t\n\r\",;='\\aé", max_size=3)
plain = st.text("\0\1ab", max_size=2)
run_lengths = st.integers(1, 9)


def tables(texts, keys=None):
    pairs = st.tuples(texts, texts if keys is None else keys)
    return st.dictionaries(pairs, st.integers(1, 4), min_size=1, max_size=30)


def nested(table):
    groups = {}
    for (group, key), count in sorted(table.items()):
        groups.setdefault(group, {})[key] = count
    return groups


@given(tables(awkward | plain), run_lengths, awkward)
def test_it_is_a_mapping_in_byte_order(table, run_length, other):
    groups, expected = groups_of(table, run_length), nested(table)
    assert (list(groups), len(groups)) == (list(expected), len(expected))
    for group, counts in groups.items():
        assert list(counts.items()) == list(expected[group].items())
        assert {key: counts[key] for key in counts} == expected[group]
        assert (counts + counts).total() == 2 * sum(expected[group].values())
    assert (other in groups, groups.get(other)) == (other in expected, expected.get(other))
    assert groups == expected == pickle.loads(pickle.dumps(groups))
    assert groups != {**expected, other: {"new": 1}}
    rows = [{"group": g, "key": k, "count": n} for (g, k), n in sorted(table.items())]
    assert groups.to_arrow().to_pylist() == rows


@pytest.mark.parametrize("group", ["", "b", "\ud800", 2019, None])
def test_an_absent_group(group):
    with pytest.raises(KeyError):
        groups_of({("2019", "a"): 1}, 1)[group]


def test_what_it_shows():
    groups = groups_of({("<x>", "a"): 1, ("<x>", "b"): 2, ("y", "a"): 4}, 2)
    assert repr(groups) == "<Groups of 2 groups, 3 keys, 7 in all: ['<x>', 'y']>"
    assert "&lt;x&gt;" in groups._repr_html_()
    assert groups.to_pandas().values.tolist() == [["<x>", "a", 1], ["<x>", "b", 2], ["y", "a", 4]]
    assert list(fastmr.map_reduce(groups, lambda pair: [pair], workers=0))[-1] == (("y", "a"), 4)
    bars = "".join(grouped_bars([(("\x1b", "a"), 2), (("y", "b"), 1)])).replace("█", "")
    assert bars == "\\x1b:\na  2  \n\ny:\nb  1  \n"


@given(tables(awkward), run_lengths, st.sampled_from([".csv", ".jsonl", ".parquet", ".csv.gz"]))
def test_load_gives_back_what_was_saved(table, run_length, suffix):
    groups = groups_of(table, run_length)
    groups.save(f"a{suffix}")
    assert isinstance(loaded := fastmr.load(f"a{suffix}"), fastmr.Groups)
    assert loaded == groups


def test_tsv_loads_as_counts():
    groups_of({("x", "a\tb"): 1, ("", ""): 2}, 1).save("a.tsv")
    assert Path("a.tsv").read_text() == "\t\t2\nx\ta\tb\t1\n"
    assert fastmr.load("a.tsv") == {"\t": 2, "x\ta\tb": 1}


@pytest.mark.parametrize("group", ["a\tb", "a\n"])
def test_a_group_that_tsv_cannot_hold(group):
    with pytest.raises(fastmr.Error, match=r"the group 'a\\.*\.jsonl"):
        groups_of({(group, "k"): 1}, 1).save("a.tsv")
    assert not os.path.exists("a.tsv")


@pytest.mark.parametrize("other", ["b.tsv", "b.csv", "b.jsonl", "b.parquet"])
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_groups_and_counts_are_not_loaded_together(name, other):
    groups_of({("x", "a"): 1}, 1).save(name)
    fastmr.Counts({"a": 1}).save(other)
    assert fastmr.load([name, name]) == {"x": {"a": 2}}
    for paths in ([name, other], [other, name]):
        with pytest.raises(fastmr.Error, match=f"{name} has a column of groups, but {other}"):
            fastmr.load(paths)


def test_a_group_that_is_not_text_is_not_passed_over():
    with pytest.raises(fastmr.Error, match="line 1: this is not"):
        fastmr.load(write("a.jsonl", '{"group": 2019, "key": "a", "count": 1}'))


def test_a_spreadsheet_saved_it_again():
    path = write("a.csv", '\ufeff"Group";"Key";"Count"\r\n"x;y";a;"1"\r\n;;\r\n')
    assert fastmr.load(path) == {"x;y": {"a": 1}}


@settings(max_examples=40)
@given(tables(plain), run_lengths, st.sampled_from(["hash", "range"]), st.integers(1, 4))
def test_a_group_stays_in_one_part(table, run_length, partitioner, n_parts):
    shutil.rmtree("out", ignore_errors=True)
    groups_of(table, run_length).save_parts("out", n_parts, partitioner, ".csv")
    parts = [fastmr.load(path) for path in sorted(Path("out").glob("part-*"))]
    names = [group for part in parts for group in part]
    assert (names if partitioner == "range" else sorted(names)) == list(nested(table))
    assert (len(parts), fastmr.load("out")) == (n_parts, nested(table))


def test_a_partitioner_function_gets_the_group():
    groups = groups_of({("2019", "a"): 1, ("2019", "b"): 1, ("2020", "a"): 2}, 1)
    groups.save_parts("out", partitioner="year={}".format)
    assert Path("out/year=2019/part-r-00000").read_text() == "2019\ta\t1\n2019\tb\t1\n"


def delivered(path, **flags):
    """What the command prints for a job that gives these groups."""
    job = LoadJob([path], workers=0)
    with tempfile.TemporaryFile() as file, io.TextIOWrapper(file) as stdout:
        Delivery(flags, stdout, wants_stats=False).deliver(job, job.run, [])
        file.seek(0)
        return file.read().decode()


def test_the_command_ranks_and_adds_up_within_each_group():
    path = write("a.csv", "group,key,count\nx,a,1\nx,b,3\nx,c,3\ny,a,2\n")
    assert delivered(path) == "x\ta\t1\nx\tb\t3\nx\tc\t3\ny\ta\t2\n"
    assert delivered(path, sort="count") == "x\tb\t3\nx\tc\t3\nx\ta\t1\ny\ta\t2\n"
    assert delivered(path, top=1) == "x\tb\t3\ny\ta\t2\n"
    assert delivered(path, top=0) == ""
    assert delivered(path, total=True) == "x\t7\ny\t2\n"


@given(tables(plain, awkward), run_lengths, st.none() | st.integers(0, 5))
def test_ranking_however_the_groups_are_cut(table, run_length, limit):
    groups = groups_of(table, run_length)
    with groups._output() as output:
        output.engine.max_range_bytes = 10 * run_length
        ranked = ranking.commonest(output, limit)
        totals = items_of(ranking.group_totals(output))
        assert items_of(ranked) == [
            ((group, key), count)
            for group, counts in nested(table).items()
            for key, count in Counter(counts).most_common(limit)
        ]
        assert totals == [(g, sum(counts.values())) for g, counts in nested(table).items()]


def items_of(output: Output):
    return [item for run in output.store() for item in output.record_type.items(run.holder.open())]


def test_a_large_group_under_a_small_budget():
    rows = "".join(f"{group},key{n},{n + 1}\n" for group in "ab" for n in range(400_000))
    groups = fastmr.load(write("a.csv", f"group,key,count\n{rows}"), memory="32M", workers=2)
    counts = groups["b"]
    del groups
    assert (len(counts), counts["key7"]) == (400_000, 8)
    assert counts.most_common(1) == [("key399999", 400_000)]
