import io

import pytest
from helpers import write

from fastmr.inputs.decoding import Decoding
from fastmr.inputs.options import InputFormat
from fastmr.inputs.plan import Planner, SplitPolicy
from fastmr.inputs.sources import Sources


def stages(source, *, is_ordered=False, encoding="utf-8", chunk_size=None, may_spool_files=True):
    input_format = InputFormat(Decoding(encoding, "strict"))
    policy = SplitPolicy(
        min_task_bytes=100,
        max_task_bytes=10_000,
        max_split_bytes=250,
        tasks_per_worker=1,
        is_ordered=is_ordered,
    )
    planner = Planner(input_format, policy, 2, chunk_size, may_spool_files)
    return planner.stages(Sources(source, input_format).splits)


def starts(stage):
    return [[split.start for split in task] for task in stage.tasks]


def names(splits):
    return [split.name for split in splits]


def test_tasks_take_neighbours_only_if_order_matters():
    path = write("a", "x" * 1000)
    assert starts(*stages(path)) == [[0, 500], [250, 750]]
    assert starts(*stages(path, is_ordered=True)) == [[0, 250], [500, 750]]
    assert starts(*stages(path, is_ordered=True, chunk_size=500)) == [[0], [500]]


def test_small_input_is_one_task_and_large_input_comes_in_whole_rounds():
    (stage,) = stages([write("a", "x" * 40), write("b", "x" * 40)])
    assert [names(task) for task in stage.tasks] == [["a", "b"]]
    (stage,) = stages(write("c", "x" * 21_000))
    assert [sum(split.size for split in task) for task in stage.tasks] == [5250] * 4


def test_a_stream_keeps_its_place_if_order_matters():
    source = [write("a", "x"), io.BytesIO(b"x"), write("b", "x")]
    first, second = stages(source, is_ordered=True)
    assert (names(*first.tasks), names(first.streams)) == (["a"], ["<file>"])
    assert (names(*second.tasks), second.streams) == (["b"], [])
    assert len(stages(source)) == 1


@pytest.mark.parametrize(("name", "encoding"), [("a.gz", "utf-8"), ("a", "utf-16")])
def test_a_lone_file_that_cannot_be_cut_is_read_by_the_caller(name, encoding):
    (alone,) = stages(write(name, "x" * 1000), encoding=encoding)
    assert (alone.tasks, names(alone.streams)) == ([], [name])
    (among_others,) = stages([name] * 4, encoding=encoding)
    assert (len(among_others.tasks), among_others.streams) == (2, [])
    (on_a_cluster,) = stages(name, encoding=encoding, may_spool_files=False)
    assert names(*on_a_cluster.tasks) == [name]
