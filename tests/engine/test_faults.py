"""Real signals, real limits and real changes to files."""

import contextlib
import gzip
import os
import signal
import stat
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from helpers import (
    COMMAND,
    Sample,
    cli,
    linux_only,
    many_words,
    parts,
    peak_memory,
    python,
    refusal,
    tsv,
    wait_for,
    write,
)

import fastmr
from fastmr.jobs.counting.words import WordJob

pytestmark = linux_only

SAMPLE = Sample(20_000, 50_000)
SLOW_JOB = """
import os, time
def mapper(line):
    open(f"started-{os.getpid()}", "w").close()
    time.sleep(600)
"""


def limited(limit, value):
    import resource

    return {"preexec_fn": lambda: resource.setrlimit(getattr(resource, limit), (value, value))}


def is_first(name):
    with contextlib.suppress(FileExistsError), open(name, "x"):
        return True
    return False


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_killed_workers_task_runs_again():
    def mapper(line):
        if is_first("killed in map"):
            os.kill(os.getpid(), signal.SIGKILL)
        return [(word, 1) for word in line.split()]

    def reducer(word, ones):
        if word > "w3" and is_first("killed in reduce"):
            os.kill(os.getpid(), signal.SIGKILL)
        yield word, sum(ones)

    result = fastmr.map_reduce(write("a.txt", SAMPLE.text), mapper, reducer, workers=2)
    assert list(result) == sorted(Counter(SAMPLE.text.split()).items())
    assert result.counters["map_input_records"] == 20_000


def test_a_killed_native_worker():
    command = [
        *COMMAND,
        write("a.txt", SAMPLE.text * 40),
        "--workers=2",
        "--tokens=chars",
        "--ngrams=3",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as job:
        wait_for(psutil.Process(job.pid).children)[0].kill()
        assert job.communicate()[0] == subprocess.check_output(command)


def test_workers_that_are_killed_while_a_stream_feeds_them(temp_dir):
    data = SAMPLE.text.encode() * 40
    command = [*COMMAND, "-", "--workers=2", "--temp-dir", temp_dir]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdin.write(data)
        wait_for(lambda: list(temp_dir.glob("*/*")) and psutil.Process(job.pid).children())
        for worker in psutil.Process(job.pid).children():
            worker.kill()
        output, _ = job.communicate(data)
    assert output == tsv({word: 80 * n for word, n in Counter(SAMPLE.text.split()).items()})
    assert not list(temp_dir.iterdir())


def test_a_bad_byte_stops_an_endless_stream():
    data = SAMPLE.text.encode() * 10
    with subprocess.Popen(
        [*COMMAND, "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    ) as job:
        job.stdin.write(data * 3 + b"\xff")
        with pytest.raises(BrokenPipeError):
            job.stdin.writelines([data] * 100)
        assert b"<stdin>, line 600001" in job.stderr.read()


def test_a_long_stream_keeps_few_blocks(monkeypatch, temp_dir):
    monkeypatch.setattr("fastmr.jobs.base.MAX_SPOOLED_BYTES", 1 << 18)
    monkeypatch.setattr("fastmr.engine.crew.MAX_FOLD_BYTES", 3 << 18)
    n_files = []

    def strings():
        for _ in range(60):
            n_files.append(sum(len(names) for _, _, names in os.walk(temp_dir)))
            yield SAMPLE.text

    counts = fastmr.word_count(fastmr.texts(strings()), workers=2, temp_dir=temp_dir, prefix="w12")
    expected = Counter(word for word in SAMPLE.text.split() if word.startswith("w12"))
    assert counts == {word: 60 * n for word, n in expected.items()}
    assert 0 < max(n_files) < 40


@pytest.mark.parametrize("n_texts", [1, 20])
def test_a_failure_of_the_source_is_not_blamed_on_the_temporary_folder(n_texts):
    def strings():
        yield from [SAMPLE.text] * n_texts
        raise ConnectionResetError(104, "the source went away")

    with pytest.raises(ConnectionResetError):
        fastmr.word_count(fastmr.texts(strings()), workers=2)


def test_a_slow_tokenizer_shares_out_a_small_stream():
    source = fastmr.texts(SAMPLE.text.splitlines())
    assert len(fastmr.word_count(source, tokens=lambda _: [str(os.getpid())], workers=2)) == 2


def test_three_deaths_name_the_split_and_the_signal():
    with pytest.raises(fastmr.Error, match=r"3 workers died on a.txt.*SIGKILL"):
        fastmr.map_reduce(write("a.txt", "a"), lambda _: os.kill(os.getpid(), signal.SIGKILL))


@pytest.mark.parametrize(
    ("sent", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129), ("SIGKILL", -9)]
)
def test_a_signal_to_the_command_leaves_nothing(sent, status, temp_dir):
    arguments = [
        write("job.py", SLOW_JOB),
        write("a.txt", SAMPLE.text),
        "--output-dir=out",
        "--workers=2",
    ]
    with subprocess.Popen(
        [*COMMAND, "run", *arguments, "--temp-dir", temp_dir],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # even under nohup
    ) as job:
        wait_for(lambda: len(list(Path().glob("started-*"))) == 2)
        workers = psutil.Process(job.pid).children()
        (scratch,) = temp_dir.iterdir()
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o700
        job.send_signal(getattr(signal, sent))
        assert (job.communicate(timeout=30)[1], job.returncode) == (b"", status)
    wait_for(lambda: all(map(is_gone, workers)))
    assert not os.listdir(temp_dir)
    assert not (parts("out") if sent == "SIGKILL" else os.path.exists("out"))


@pytest.mark.parametrize("ending", [signal.SIGCONT, signal.SIGKILL])
def test_ctrl_z_stops_the_workers_too(ending, temp_dir):
    job = SLOW_JOB.replace("time.sleep(600)", "while not os.path.exists('go'): time.sleep(0.01)")
    command = [*COMMAND, "run", write("job.py", job), write("a.txt", "a\n"), "--temp-dir", temp_dir]
    with subprocess.Popen(command, preexec_fn=os.setpgrp) as caller:
        wait_for(lambda: list(Path().glob("started-*")))
        (worker,) = psutil.Process(caller.pid).children()
        os.killpg(caller.pid, signal.SIGTSTP)
        wait_for(lambda: worker.status() == psutil.STATUS_STOPPED)
        write("go", "")
        os.killpg(caller.pid, ending)
        assert caller.wait(timeout=30) == (0 if ending == signal.SIGCONT else -9)
    wait_for(lambda: is_gone(worker))
    assert not os.listdir(temp_dir)


def test_a_sitecustomize_that_prints():
    write("site/sitecustomize.py", "print('hello', flush=True)")
    path = os.pathsep.join(filter(None, ["site", os.environ.get("PYTHONPATH")]))
    job = write("job.py", "def mapper(line):\n    yield line, 1")
    done = cli("run", job, write("a", "a"), env={**os.environ, "PYTHONPATH": path})
    assert (done.stdout, done.stderr) == (b"hello\na\t1\n", b"hello\n")


def test_ctrl_c_in_a_script_and_then_another_job(temp_dir):
    script = f"""
import os, signal, time, psutil, fastmr
def mapper(line):
    os.kill(os.getppid(), signal.SIGINT)
    time.sleep(600)
try:
    fastmr.map_reduce(fastmr.texts(["a"]), mapper, temp_dir={str(temp_dir)!r})
except KeyboardInterrupt:
    print(psutil.Process().children(), os.listdir({str(temp_dir)!r}))
print(fastmr.word_count(fastmr.texts(["a"]), workers=2).total())
"""
    assert python(script) == "[] []\n1\n"


def rotate(path):
    os.rename(path, "rotated")
    write(path, SAMPLE.text * 2)


CHANGES = {
    "shrank": lambda path: os.truncate(path, 300_000),
    "was replaced": rotate,
    "was rewritten": lambda path: write(path, SAMPLE.text.upper() * 2),
    "No such file": os.remove,
}


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("change", CHANGES)
def test_an_input_that_changes_is_named(change, workers):
    job = WordJob(write("a.txt", SAMPLE.text), workers=workers)
    CHANGES[change]("a.txt")
    with pytest.raises((fastmr.Error, FileNotFoundError)) as caught:
        job.finish()
    assert change in str(caught.value)
    assert "a.txt" in str(caught.value)


def test_a_mapped_input_that_shrinks_under_a_worker():
    command = [
        *COMMAND,
        write("a.txt", SAMPLE.text * 40),
        "--workers=1",
        "--tokens=chars",
        "--ngrams=3",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        (worker,) = wait_for(psutil.Process(job.pid).children)
        wait_for(lambda: "a.txt" in Path(f"/proc/{worker.pid}/maps").read_text())
        os.truncate("a.txt", 10)
        assert job.communicate() == (b"", b"fastmr: a.txt: the file shrank while the job ran\n")


def test_a_log_that_grows_is_counted_as_it_was():
    def mapper(line):
        with open("a.log", "a") as log:
            log.write("more\n")
        yield "lines", 1

    assert dict(fastmr.map_reduce(write("a.log", SAMPLE.text), mapper, "sum")) == {"lines": 20_000}


@pytest.mark.parametrize("workers", [0, 2])
def test_a_write_that_fails_names_the_folder_and_spares_the_old_file(workers, temp_dir):
    job = [
        write("a.txt", SAMPLE.text),
        "-o",
        write("out/old.tsv", "old"),
        "--temp-dir",
        temp_dir,
        "--workers",
        workers,
    ]
    assert f"{temp_dir}" in refusal(*job, **limited("RLIMIT_FSIZE", 100_000))
    line = refusal(*job[:-2], "--prefix=w1", **limited("RLIMIT_FSIZE", 100_000))
    assert f"{os.path.abspath('out')}: cannot write here" in line
    assert (parts("out"), os.listdir("out"), os.listdir(temp_dir)) == (
        {"old.tsv": b"old"},
        ["old.tsv"],
        [],
    )


def test_a_full_device():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*COMMAND, write("a.txt", "a")], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"fastmr: No space left on device\n")


@pytest.mark.parametrize("workers", [0, 1])
def test_an_allocation_that_fails_is_a_memory_error(workers):
    write("a.txt", " ".join(map(str, range(3_000_000))))
    line = refusal("a.txt", "--workers", workers, **limited("RLIMIT_DATA", 100 << 20))
    assert "out of memory" in line


def test_counts_past_32_bits():
    counts = fastmr.load(write("a.tsv", f"a\t{2**32 - 1}\n")) + fastmr.word_count(write("b", "a a"))
    counts.save("b.tsv")
    assert (counts.most_common(), Path("b.tsv").read_text()) == (
        [("a", 2**32 + 1)],
        f"a\t{2**32 + 1}\n",
    )
    with pytest.raises(OverflowError):
        sum([fastmr.load(write("c.tsv", f"a\t{2**62}\n"))] * 2)


def test_offsets_past_4_gb():
    with open("sparse.txt", "wb") as file:
        for offset in range(0, 2**32 + 1, 2**20):
            file.seek(offset)
            file.write(b"\nword\n")
    found = fastmr.map_reduce("sparse.txt", lambda line: [(0, fastmr.context().offset)], "max")
    assert dict(found) == {0: 2**32 + 1}
    assert fastmr.word_count("sparse.txt", tokens="ascii") == {"word": 2**12 + 1}


def test_an_endless_word_is_refused():
    path = write("bomb.gz", gzip.compress(b"x" * (1 << 20)) * 4000)
    assert "bomb.gz: a line or a word is longer than the limit of 256 MiB" in refusal(path)


def test_jobs_in_threads_are_independent_and_one_wins_a_folder():
    barrier = threading.Barrier(4)

    def job(n):
        counts = fastmr.word_count(write(f"{n}.txt", SAMPLE.text * n), workers=2)
        barrier.wait()
        with contextlib.suppress(FileExistsError):
            counts.save_parts("out")
            return counts.total(), True
        return counts.total(), False

    with ThreadPoolExecutor(4) as threads:
        totals, wins = zip(*threads.map(job, range(1, 5)), strict=True)
    assert (totals, sum(wins)) == ((160_000, 320_000, 480_000, 640_000), 1)
    assert fastmr.load("out").total() == totals[wins.index(True)]


def test_a_caller_with_threads_shares_out_small_work_and_stops_it():
    write("a.txt", many_words(150_000, 400_000))
    script = """
import threading, fastmr
(waiting := threading.Timer(600, int)).start()
counts = fastmr.word_count("a.txt")
counts.save("a.tsv")
try:
    (counts + fastmr.word_count(fastmr.texts(["a"]), tokens=lambda _: ["\\n"])).save("b.tsv")
except fastmr.Error as error:
    print("line break" in str(error), threading.active_count())
waiting.cancel()
"""
    assert python(script, timeout=60) == "True 2\n"
    assert Path("a.tsv").read_bytes() == cli("a.txt", "--workers=0").stdout
    assert not os.path.exists("b.tsv")


def test_a_job_in_a_thread_that_outlives_the_main_one():
    write("a.txt", SAMPLE.text * 8)
    script = """
import threading, fastmr
def late():
    threading.main_thread().join()
    print(fastmr.word_count("a.txt").total())
threading.Thread(target=late).start()
"""
    assert python(script) == "1280000\n"


def test_a_thousand_jobs_leave_nothing(temp_dir):
    write("a.txt", many_words(1000, 8000))
    script = f"""
import os, psutil, fastmr
def use(n):
    for i in range(n):
        counts = fastmr.word_count("a.txt", workers=i % 4 // 3 or None, temp_dir={str(temp_dir)!r})
        counts["w1"], counts.most_common(1)
    return psutil.Process().num_fds(), psutil.Process().memory_info().rss
(fds, size), (later_fds, later_size) = use(100), use(1000)
print(later_fds - fds, later_size - size < 2 << 20, os.listdir({str(temp_dir)!r}))
"""
    assert python(script) == "0 True []\n"


class TestMemory:
    TEXT = "".join(f"key-{n * 7919 % 700_001}-{'x' * (n % 30)} {n % 10}\n" for n in range(900_000))

    def test_counting_spills_and_merges_in_passes(self):
        assert (
            peak_memory(write("a.txt", self.TEXT), "-o", "a.tsv", **limited("RLIMIT_NOFILE", 36))
            < 32
        )
        assert Path("a.tsv").read_bytes() == tsv(Counter(self.TEXT.split()))

    @pytest.mark.parametrize("flags", [[], ["--min-count=2"], ["--top=40"]])
    def test_keys_that_hardly_repeat_go_through_buckets(self, flags):
        keys = [f"key-{n * 7919 % 700_001}" for n in range(900_000)] + ["y" * 3_000_000] * 2
        path = write("a.txt", "\n".join(keys))
        assert peak_memory(path, "-o", "a.tsv", *flags, **limited("RLIMIT_NOFILE", 36)) < 44
        counts = {key: n for key, n in Counter(keys).items() if n > bool(flags)}
        assert Path("a.tsv").read_bytes() == tsv(
            dict(sorted(counts.items())[: 40 if "--top=40" in flags else None])
        )

    @pytest.mark.parametrize("job", [[], ["run", "job.py"]])
    def test_keys_that_share_their_first_2000_bytes(self, job):
        write("job.py", "def mapper(line):\n    yield line, 1\nreducer = 'sum'")
        keys = [f"{'p' * 2000}{n * 7919 % 50_021}" for n in range(50_000)]
        assert peak_memory(*job, write("a.txt", "\n".join(keys)), "-o", "a.tsv") < 32
        assert Path("a.tsv").read_bytes() == tsv(Counter(keys))

    def test_one_key_with_more_values_than_memory(self):
        job = """
def mapper(line):
    yield "all", line * 4
def reducer(key, lines):
    yield key, sum(map(len, lines))
"""
        assert (
            peak_memory("run", write("job.py", job), write("a.txt", self.TEXT), "-o", "a.tsv") < 36
        )
        assert Path("a.tsv").read_text() == f"all\t{4 * (len(self.TEXT) - 900_000)}\n"

    def test_values_keep_their_order_through_merge_passes(self):
        job = "def mapper(line):\n    yield int(line) % 3, int(line)\nreducer = 'list'"
        path = write("a.txt", "".join(f"{n}\n" for n in range(300)))
        done = cli(
            "run", write("job.py", job), path, "--chunk-size=9", **limited("RLIMIT_NOFILE", 32)
        )
        assert done.stdout.decode() == "".join(f"{k}\t{list(range(k, 300, 3))}\n" for k in range(3))

    def test_too_small_a_budget_is_refused_with_the_least(self):
        assert "at least 32M" in refusal(write("a", "a"), "--memory=20M", "--workers=2", status=2)

    @pytest.mark.parametrize(
        ("groups", "files"),
        [
            ("0::/a/b\n", {
                "a/b/cpu.max": "max 100000", "a/cpu.max": "50000 100000",
                "a/b/memory.max": "max", "a/memory.max": "67108864",
            }),
            ("2:cpu,cpuacct:/a\n1:memory:/a\n", {
                "cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000",
                "memory/a/memory.limit_in_bytes": "67108864",
            }),
        ],
    )  # fmt: skip
    def test_defaults_respect_a_container(self, groups, files):
        write("own", groups)
        for name, contents in files.items():
            write(f"groups/{name}", contents)
        script = """
from fastmr.engine import Resources, machine
machine.CGROUP_ROOT, machine.OWN_CGROUPS = "groups", "own"
print(Resources().workers, Resources().budget >> 20)
"""
        assert python(script) == "1 28\n"


def test_keys_with_long_shared_prefixes_do_not_overflow_the_stack():
    keys = ["x" * 200_000 + str(n) for n in range(40)] + ["y" * n for n in range(1, 3000)]
    assert list(fastmr.word_count(fastmr.texts(keys[::-1]))) == sorted(keys)


def test_workers_start_where_stdin_is_closed():
    assert cli(write("a", "a"), "--workers=2", preexec_fn=lambda: os.close(0)).stdout == b"a\t1\n"
