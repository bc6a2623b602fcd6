"""Results that are cut into runs of a chosen length, so that tests meet the edges between runs."""

import json
from itertools import pairwise

import fastmr
from fastmr._kernels.runs import export
from fastmr._kernels.runs.run import Run, RunWriter
from fastmr.results import counts, groups
from fastmr.results.formats.text import RecordType
from fastmr.results.stored import Contents, runs_of_pairs


def _batches(things, size):
    return [things[a:b] for a, b in pairwise([*range(0, len(things), size), len(things)])]


def _recut(result, restore, run_length):
    records = [item for run in result._runs() for item in export.items(run)]
    runs = []
    for batch in _batches(records, run_length):
        out = RunWriter()
        for key, count in batch:
            out.add(key.encode(), count, b"")
        runs.append(Run(out.finish()))
    return restore(counts.PICKLE_VERSION, counts.pickled(runs), {})


def counts_of(mapping, run_length):
    return _recut(fastmr.Counts(mapping), counts.restore, run_length)


def groups_of(mapping, run_length):
    """From a mapping of `(group, key)` to counts, which may not be empty."""
    with open("built.jsonl", "w") as file:
        for (group, key), count in mapping.items():
            print(json.dumps({"group": group, "key": key, "count": count}), file=file)
    return _recut(fastmr.load("built.jsonl"), groups.restore, run_length)


def result_of(pairs, run_length=100):
    runs = [run for batch in _batches(pairs, run_length) for run in runs_of_pairs(batch)]
    return fastmr.Result(Contents.in_memory(runs, RecordType(is_counts=False), {}))
