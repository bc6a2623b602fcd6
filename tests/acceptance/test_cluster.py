"""Jobs on a real Dask cluster."""

import os
import re
import shutil
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import distributed
import mrjob.examples
import pytest
import servers
from helpers import (
    COMMAND,
    ROOT,
    Sample,
    cli,
    linux_only,
    parts,
    python,
    refusal,
    tsv,
    wait_for,
    write,
)

import fastmr
from fastmr.engine.runs import InMemory
from fastmr.jobs.counting.words import WordJob

pytestmark = linux_only

SAMPLE = Sample(50_000, 100_000)


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with servers.Dask(tmp_path_factory.mktemp("dask")) as cluster:
        cluster.client = cluster.enter_context(
            distributed.Client(cluster.address, set_as_default=False)
        )
        yield cluster


@pytest.fixture
def client(dask):
    for _ in range(2 - len(dask.client.nthreads())):
        dask.add_worker()
    dask.client.wait_for_workers(2, timeout=60)
    return dask.client


class TestCluster:
    def test_a_matrix_is_as_a_local_one(self, client):
        path = write("a.txt", SAMPLE.text)
        matrix, terms = fastmr.term_matrix(path, min_df=2, cluster=client, chunk_size=200_000)
        local, local_terms = fastmr.term_matrix(path, min_df=2)
        assert (terms, (matrix != local).nnz) == (local_terms, 0)

    def test_results_are_worked_on_as_local_ones_are(self, client):
        rows = "".join(f"{len(key) % 3},{key},{n}\n" for key, n in SAMPLE.counts.items())
        path = os.path.abspath(write("a.csv", f"group,key,count\n{rows}"))
        groups, local = fastmr.load(path, cluster=client), fastmr.load(path)
        assert (list(groups), groups["1"]) == (list(local), local["1"])
        counts = fastmr.word_count(write("a.txt", SAMPLE.text), cluster=client, chunk_size=200_000)
        assert (counts - groups["1"]).filter(lower=True) == local["0"] | local["2"]
        for name, partitioner in {"range": "range", "function": "x{}".format}.items():
            groups.save_parts(name, 2, partitioner, ".parquet")
            assert fastmr.load(name) == local
        result = fastmr.map_reduce(counts, lambda pair: [pair], cluster=client)
        assert result.most_common(5) == counts.most_common(5)

    def test_records_are_the_local_ones(self, client):
        lines = SAMPLE.text.splitlines()[:5000]
        table = write("a.csv", "text\n" + "".join(f'"{line}\nend"\n' for line in lines) + "a,b\n")
        pages = write("a.txt", "\nend\n\n".join([*lines, ""]))
        expected = fastmr.word_count(pages, records="paragraph", ngrams=9)
        options = {"ngrams": 9, "cluster": client, "chunk_size": 50_000}
        assert fastmr.word_count(pages, records="paragraph", **options) == expected
        with pytest.warns(UserWarning, match="a.csv, line 10002"):
            assert fastmr.word_count(table, column="text", max_bad_records=1, **options) == expected
        numbers = fastmr.items(range(10**5))
        odd = fastmr.map_reduce(numbers, lambda n: [(n % 2, 1)], "sum", limit=9999, cluster=client)
        assert dict(odd) == {0: 5000, 1: 4999}

    def test_groups_are_the_local_ones(self, client):
        lines = SAMPLE.text.splitlines()[:5000]
        log = write("a.log", "".join(f"{n % 3} {n % 7} {line}\n" for n, line in enumerate(lines)))
        rows = (f'{{"t": "{line}", "g": {n % 3}}}\n' for n, line in enumerate(lines))
        words = {"ngrams": (1, 2), "vocabulary": SAMPLE.text.split()[:999], "once_per_record": True}
        for count in (
            partial(fastmr.field_count, log, "last", by=1, weight=2, where={3: re.compile("x$")}),
            partial(
                fastmr.word_count, write("a.jsonl", "".join(rows)), column="t", by="g", **words
            ),
            partial(fastmr.word_count, [log, write("b.txt", "b")], by_file=True, lower=True),
        ):
            groups, local = count(cluster=client, chunk_size=50_000), count()
            assert (groups, groups.counters) == (local, local.counters)
            assert len(groups) > 1

    def test_programs_are_the_local_ones(self, client):
        source = write("a.txt", SAMPLE.text[:200_000])
        write("jobs/stop_words.txt", "w7\n")
        shutil.copy(Path(mrjob.examples.__file__).parent / "mr_most_used_word.py", "jobs")
        flags = "--cluster", client.scheduler.address, "--chunk-size", "30K"
        for job in (ROOT / "examples/top_n_job.py", "jobs/mr_most_used_word.py"):
            assert cli("run", job, source, *flags).stdout == cli("run", job, source).stdout != b""

    def test_changes_to_a_users_module_reach_the_workers(self, client):
        write("rules_for_dask.py", "WORDS = {'dog'}\ndef mapper(word): yield word, word in WORDS")
        script = f"""
import distributed, fastmr, os, rules_for_dask as rules, sys
with distributed.Client("{client.scheduler.address}") as client:
    client.run(lambda folder: sys.path.append(folder), os.getcwd())
    for change in (rules.WORDS.add, rules.WORDS.remove):
        change("cat")
        print(*fastmr.map_reduce(fastmr.texts(["cat"]), rules.mapper, cluster=client))
"""
        assert python(script) == "('cat', True)\n('cat', False)\n"

    def test_counts_are_the_local_ones(self, client):
        counts = fastmr.word_count(write("a.txt", SAMPLE.text), cluster=client, chunk_size=200_000)
        local = fastmr.word_count("a.txt")
        assert (counts, counts.counters) == (local, local.counters)
        assert (counts["w1x"], counts.most_common(5)) == (local["w1x"], local.most_common(5))
        assert counts + local == local + counts == local + local
        counts.save("a.tsv")
        assert Path("a.tsv").read_bytes() == tsv(SAMPLE.counts)
        assert fastmr.field_count(write("a.txt", "changed"), cluster=client) == {"changed": 1}

    def test_runs_go_between_workers_and_merge_in_passes(self, client):
        def n_sent(to_client):
            logs = client.run(lambda dask_worker: list(dask_worker.transfer_outgoing_log)).values()
            return sum(
                sent["total"] for log in logs for sent in log if (not sent["who"]) == to_client
            )

        to_client, to_workers = n_sent(True), n_sent(False)
        counts = fastmr.word_count(
            write("a.txt", SAMPLE.text), cluster=client, chunk_size=20_000, memory="32M"
        )
        assert n_sent(False) - to_workers > 500_000 > 5 * (n_sent(True) - to_client)
        lines = fastmr.texts(f"{n}\n" * 3000 for n in range(400))
        firsts = fastmr.map_reduce(
            lines,
            lambda n: [("k", int(n))],
            lambda k, ns: [(k, list(dict.fromkeys(ns)))],
            records="line",
            cluster=client,
            chunk_size=60_000,
        )
        assert (counts, dict(firsts)) == (SAMPLE.counts, {"k": list(range(400))})

    def test_no_run_is_sent_whole(self, client):
        def keys_sent():
            logs = client.run(lambda dask_worker: list(dask_worker.transfer_outgoing_log)).values()
            return {str(key) for log in logs for sent in log for key in sent["keys"]}

        before = keys_sent()
        fastmr.word_count(write("a.txt", SAMPLE.text), cluster=client, chunk_size=2_000_000)
        names = {key.strip("('").rpartition("-")[0] for key in keys_sent() - before}
        assert names - {"settings-fastmr"} == {"split-shuffle"}

    def test_even_a_short_job_is_shared_among_the_workers(self, client):
        script = f"""
import fastmr, os
pids = lambda line: [(os.getpid(), 1)]
for _ in range(3):
    print(len(fastmr.map_reduce("a.txt", pids, "sum", cluster="{client.scheduler.address}")))
"""
        write("a.txt", "a\n" * 4)
        assert python(script).split() == ["2"] * 3

    def test_an_adaptive_cluster_starts_from_no_workers(self):
        quiet = {"protocol": "tcp", "host": servers.HOST, "dashboard_address": f"{servers.HOST}:0"}
        with (
            distributed.LocalCluster(0, threads_per_worker=1, processes=False, **quiet) as cluster,
            distributed.Client(cluster, set_as_default=False) as client,
        ):
            cluster.adapt(minimum=0, maximum=2, interval="100ms")
            assert fastmr.word_count(write("a.txt", SAMPLE.text), cluster=client) == SAMPLE.counts

    def test_a_job_whose_code_takes_much_data_along_is_shared_too(self, client):
        model = bytes(1 << 19)
        pairs = fastmr.map_reduce(
            write("a.txt", "a\n" * 60),
            lambda line: [(os.getpid(), len(model))],
            "max",
            cluster=client,
            chunk_size=20,
        )
        assert [size for _, size in pairs] == [len(model)] * 2

    def test_runs_stay_in_files_that_go_with_the_result(self, client, tmp_path):
        def mapper(line):
            (tmp_path / f"{os.getpid()}.pid").touch()
            deadline = time.monotonic() + 30
            while len(list(tmp_path.glob("*.pid"))) < 2:  # so that some runs have to move
                assert time.monotonic() < deadline, "one worker got all the tasks"
                time.sleep(0.01)
            return (("one key", f"{line}{n:01000}") for n in range(1000))

        def reducer(key, values):
            held = bytes_in_memory()
            yield held, sum(value.endswith(f"{n % 1000:01000}") for n, value in enumerate(values))
            yield from ((n, "x" * 100) for n in range(2000))

        def bytes_in_memory():
            """Count the bytes of the results on this worker that are not in files."""
            results = list(distributed.get_worker().data.values())
            runs = [r for x in results for r in (x[1] if isinstance(x, tuple) else [x])]
            return sum(len(run.data) for run in runs if isinstance(run, InMemory))

        def largest_transfer(dask_worker):
            sizes = [n for got in dask_worker.transfer_incoming_log for n in got["keys"].values()]
            dask_worker.transfer_incoming_log.clear()
            return max(sizes, default=0)

        client.run(largest_transfer)
        (temp := tmp_path / "temp").mkdir()
        result = fastmr.map_reduce(
            write("a.txt", "a\n" * 60),
            mapper,
            reducer,
            cluster=client,
            memory="32M",
            chunk_size=40,
            temp_dir=temp,
        )
        n_bytes_held, n_values = next(iter(result))
        assert (n_bytes_held < 4 << 20, n_values) == (True, 60_000)
        assert 1 << 20 < max(client.run(largest_transfer).values()) < 4 << 20
        assert any(temp.iterdir())
        del result
        wait_for(lambda: not any(temp.iterdir()))

    def test_a_result_outlives_a_worker_that_retires(self, client):
        counts = fastmr.word_count(write("a.txt", SAMPLE.text), cluster=client, chunk_size=500_000)
        client.retire_workers([max(client.has_what().items(), key=lambda item: len(item[1]))[0]])
        assert counts == SAMPLE.counts

    def test_the_commands(self, client, dask):
        on_cluster = ["--cluster", dask.address, "--chunk-size", "500K"]
        stream = [
            "stream",
            "-input",
            write("a.txt", SAMPLE.text),
            "-mapper",
            "cut -c1-4",
            "-reducer",
            "uniq -c",
            "-numReduceTasks",
            2,
        ]
        for name, flags in (("local", []), ("cluster", on_cluster)):
            cli("a.txt", "--output-dir", f"{name}/words", "--reducers", 3, *flags)
            cli(*stream, "-output", f"{name}/stream", *flags)
        for job in ("words", "stream"):
            assert parts(f"cluster/{job}") == parts(f"local/{job}")
        assert cli("a.txt", "--top", 3, *on_cluster).stdout == cli("a.txt", "--top", 3).stdout
        done = cli("a.txt", "--total", "--progress", *on_cluster)
        assert (done.stdout, b"100%" in done.stderr) == (b"400000\n", True)

    def test_user_code(self, client):
        def mapper(line):
            fastmr.context().count("seen")
            yield int(line) % 2, fastmr.context().offset

        result = fastmr.map_reduce(write("a.txt", "1\n2\n3\n"), mapper, "list", cluster=client)
        assert (list(result), result.counters["seen"]) == ([(0, [2]), (1, [0, 4])], 3)
        assert list(fastmr.map_reduce(result, lambda pair: [pair], cluster=client)) == list(result)
        with pytest.raises(fastmr.JobError, match=r"a.txt, line 2: 'x'") as caught:
            fastmr.map_reduce(write("a.txt", "1\nx\n"), mapper, cluster=client)
        assert isinstance(caught.value.__cause__, ValueError)

    @pytest.mark.parametrize("phase", ["map", "reduce"])
    def test_a_lost_worker_changes_nothing(self, client, phase, tmp_path):
        def die_once(now):
            if now and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os.kill(os.getpid(), signal.SIGKILL)

        def mapper(line):
            die_once(phase == "map" and fastmr.context().offset > 5_000_000)
            return [(word, 1) for word in line.split()]

        def reducer(word, ones):
            die_once(phase == "reduce" and word > "w7")
            yield word, sum(ones)

        result = fastmr.map_reduce(write("a.txt", SAMPLE.text), mapper, reducer, cluster=client)
        assert (tmp_path / "died").exists()
        assert list(result) == sorted(SAMPLE.counts.items())

    def test_ctrl_c_stops_the_tasks(self, client, dask, tmp_path):
        job = f"""
import time
def mapper(line):
    open({str(tmp_path / "started")!r}, "w").close()
    time.sleep(0.02)
"""
        command = [
            *COMMAND,
            "run",
            write("job.py", job),
            write("a.txt", SAMPLE.text),
            "--cluster",
            dask.address,
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            wait_for((tmp_path / "started").exists)
            process.send_signal(signal.SIGINT)
            assert (process.communicate()[1], process.returncode) == (b"", 130)
        wait_for(
            lambda: (
                not any(client.run(lambda dask_worker: len(dask_worker.state.executing)).values())
            ),
            20,
        )

    def test_what_the_cluster_lacks_is_named(self, client, dask):
        assert "no Dask scheduler answers" in refusal(
            write("a", "a"), "--cluster", f"tcp://127.0.0.1:{servers.free_port()}"
        )
        job = WordJob("a", cluster=client)
        os.remove("a")
        with pytest.raises(FileNotFoundError, match="one of the cluster's workers"):
            job.finish()
        write("old/fastmr/__init__.py", "__version__ = '0.0.1'")
        worker = dask.add_worker(PYTHONPATH=os.path.abspath("old"))
        client.wait_for_workers(3, timeout=60)
        assert "has fastmr 0.0.1" in refusal(write("a", "a"), "--cluster", dask.address)
        worker.kill()
        wait_for(lambda: len(client.nthreads()) == 2)
