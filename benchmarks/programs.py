"""Whole programs, for fastmr and its peers: programs.py NAME OUTPUT INPUT

One that leaves its start-up aside writes the seconds that count to OUTPUT.seconds.
"""

import statistics
import sys
import time
from pathlib import Path

import peers
import tuple_job

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
N_ROUNDS = 10
DAMPING = 0.85


def report(output, seconds):
    Path(f"{output}.seconds").write_text(str(seconds))


def small_job(output, path):
    """The median time of one job on 10 KB."""
    import fastmr

    times = []
    for _ in range(30):
        started = time.perf_counter()
        counts = fastmr.map_reduce(path, lambda line: [(word, 1) for word in line.split()], "sum")
        times.append(time.perf_counter() - started)
    counts.save(output)
    report(output, statistics.median(times))


def small_job_in_a_pool(output, path):
    import fastmr

    with fastmr.pool():
        small_job(output, path)


def save_ranks(output, ranks):
    peers.save(output, ((page, f"{rank:.6f}") for page, rank in ranks))


def pagerank(output, path):
    sys.path.append(str(EXAMPLES))
    from pagerank import pagerank

    save_ranks(output, pagerank(path, N_ROUNDS))


def pagerank_in_pyspark(output, path):
    """The links are partitioned once and cached, so that no round shuffles them."""

    def shares(page):
        _, (links, rank) = page
        return [(link, rank / len(links)) for link in links]

    with peers.spark_context() as spark:
        spark.parallelize(range(8)).map(abs).count()
        started, n = time.perf_counter(), spark.defaultParallelism
        links = spark.textFile(path, n).map(str.split).groupByKey(n).mapValues(list).cache()
        ranks = links.mapValues(lambda _: 1.0)
        for _ in range(N_ROUNDS):
            totals = links.join(ranks, n).flatMap(shares).reduceByKey(float.__add__, n)
            ranks = totals.mapValues(lambda total: 1 - DAMPING + DAMPING * total)
        save_ranks(output, ranks.collect())
        report(output, time.perf_counter() - started)


def loop_with_tuples(output, path):
    totals = {}
    with open(path, encoding="utf-8") as file:
        for line in file:
            for key, value in tuple_job.mapper(line):
                totals[key] = totals.get(key, 0) + value
    peers.save(output, (("\t".join(key), total) for key, total in totals.items()))


def loop_with_a_reducer(output, path):
    groups = {}
    with open(path, encoding="utf-8") as file:
        for line in file:
            for key, value in peers.ones(line):
                groups.setdefault(key, []).append(value)
    peers.save(output, ((key, sum(values)) for key, values in groups.items()))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
