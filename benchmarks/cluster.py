"""Times word count on two running Dask workers: cluster.py [--peers] [CORPUS...]"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import corpora
import distributed

import fastmr

N_ROUNDS = 3


def timed(job):
    started = time.perf_counter()
    result = job()
    return time.perf_counter() - started, result


def n_bytes_shuffled(client):
    return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())


def with_bag(client, path):
    import dask.bag

    words = dask.bag.read_text(path, blocksize="32MiB").map(str.split).flatten()
    return client.compute(words.frequencies().count()).result()


def with_spark(path):
    with tempfile.NamedTemporaryFile() as output:
        peers = Path(__file__).with_name("peers.py")
        command = [sys.executable, peers, "pyspark", "words", output.name, path]
        subprocess.run(command, check=True, capture_output=True)
        return output.read().count(b"\n")


def row(client, path):
    local_times, cluster_times = [], []
    for _ in range(N_ROUNDS):
        fastmr.word_count(path)
        seconds, local = timed(lambda: fastmr.word_count(path))
        local_times.append(seconds)
        fastmr.word_count(path, cluster=client)
        before = n_bytes_shuffled(client)
        seconds, counts = timed(lambda: fastmr.word_count(path, cluster=client))
        cluster_times.append(seconds)
        shuffled = n_bytes_shuffled(client) - before
    assert counts == local
    del counts
    yield from (path.stem, f"{shuffled / 1e6:.1f}")
    yield from (f"{statistics.median(times):.3g}" for times in (local_times, cluster_times))
    peers = [lambda: with_bag(client, path), lambda: with_spark(path)] * ("--peers" in sys.argv)
    for seconds, n_keys in map(timed, peers):
        assert abs(n_keys - len(local)) <= len(local) / 1000  # str.split knows a few more spaces
        yield f"{seconds:.3g}"


if __name__ == "__main__":
    heads = ["Corpus", "Shuffled, MB", "Local, s", "Cluster, s"]
    heads += ["Dask bag, s", "PySpark, s"] * ("--peers" in sys.argv)
    print("|", " | ".join(heads), "|\n|" + " --- |" * len(heads))
    with distributed.Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as dask_client:
        for name in [word for word in sys.argv[1:] if word != "--peers"] or ["prose", "code"]:
            for cell in row(dask_client, getattr(corpora, name)()):
                print("|", cell, end=" ", flush=True)  # the peers take minutes
            print("|")
