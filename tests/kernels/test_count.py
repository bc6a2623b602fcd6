"""Tables, buckets and spills. These also run under the sanitizers."""

import reference
from helpers import write
from hypothesis import given
from hypothesis import strategies as st
from strategies import in_caller, texts

import fastmr
from fastmr.jobs.counting.words import WordJob


@given(texts, st.integers(0, 4), st.integers(1, 3), in_caller)
def test_dropping_rare_keys_early_changes_nothing(text, top, min_count, resources):
    every = reference.word_count(text, "chars")
    job = WordJob(write("input.txt", text), tokens="chars", min_count=min_count, **resources)
    job.top = top
    counts = fastmr.Counts(*job.finish())
    commonest = sorted((-n, key) for key, n in every.items() if n >= min_count)[: top or None]
    assert counts.most_common(top or None) == [(key, -n) for n, key in commonest]
    assert counts.counters["reduce_input_groups"] == len(every)
    assert counts.counters["map_output_records"] == sum(every.values())
