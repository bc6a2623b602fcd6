"""Jobs in Python: plain ones against a bare loop, jobs in a pool, and mrjob's own."""

import corpora
from rows import Row, ours, peers

MRJOB = "$(python -c 'import mrjob; print(*mrjob.__path__)')/examples"


def program(name):
    return f"python $BENCHMARKS/programs.py {name} $OUT $IN"


def mrjob_row(title, name):
    job = f"{MRJOB}/{name}.py $IN"
    runners = {
        f"mrjob {r}": f"python {job} -q --no-conf -r {r} > $OUT" for r in ("local", "inline")
    }
    return Row(title, corpora.english_30, ours(f"run {job}"), runners, 10, "lines")


ROWS = {
    "pool": Row(
        "a job on 10 KB, in a pool (the target is 3 ms)",
        corpora.tiny,
        program("small_job_in_a_pool"),
        {"no pool": program("small_job")},
    ),
    "pagerank": Row(
        "ten rounds of PageRank, 1 M edges",
        corpora.links,
        program("pagerank"),
        {"pyspark": program("pagerank_in_pyspark")},
        4,
    ),
    "mrjob": mrjob_row("mrjob's word frequency, 30 MB", "mr_word_freq_count"),
    "mrjob-steps": mrjob_row("mrjob's next-word statistics, 30 MB", "mr_next_word_stats"),
    "sum": Row(
        'a Python mapper and `"sum"`, 250 MB',
        corpora.english_250,
        ours("run $BENCHMARKS/sum_job.py $IN"),
        peers("loop dask_bag pyspark", "sum"),
        3.5,
    ),
    "tuples": Row(
        "the same with pairs of words as keys",
        corpora.english_250,
        ours("run $BENCHMARKS/tuple_job.py $IN"),
        {"loop": program("loop_with_tuples")},
        3,
        "lines",
    ),
    "reducer": Row(
        "the same with a Python reducer",
        corpora.english_250,
        ours("run $BENCHMARKS/reducer_job.py $IN"),
        {"loop": program("loop_with_a_reducer"), "summing loop": peers("loop", "sum")["loop"]},
        3,
    ),
}
