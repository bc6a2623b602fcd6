import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from helpers import linux_only, many_words, posix_only, python, wait_for, write

import fastmr


def answer(function, **options):
    """What a function returns in the one worker of a job."""
    job = fastmr.map_reduce(fastmr.texts(["x"]), lambda _: [(0, function())], workers=1, **options)
    return dict(job)[0]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_workers_live_until_the_outer_block_ends():
    with fastmr.pool():
        with fastmr.pool():
            pid = answer(os.getpid)
        assert answer(os.getpid) == pid != os.getpid()
    assert not psutil.pid_exists(pid)
    assert answer(os.getpid) != pid


def test_a_failure_spoils_no_later_job_and_ends_the_workers_if_it_leaves_the_block():
    with pytest.raises(KeyError), fastmr.pool():
        with pytest.raises(fastmr.JobError):
            answer(lambda: 1 / 0)
        pid = answer(os.getpid)
        raise KeyError
    assert not psutil.pid_exists(pid)


def test_a_worker_that_dies_is_replaced():
    def die_once():
        if not os.path.exists("died"):
            write("died", "")
            os._exit(1)
        return os.getpid()

    with fastmr.pool():
        psutil.Process(first := answer(os.getpid)).kill()
        assert (second := answer(os.getpid)) != first
        assert answer(die_once) not in (first, second)


def test_each_job_starts_afresh_but_for_imported_modules():
    script = """
import os, sys, fastmr
SEEN = []
def setup():
    global LOG
    LOG = open("log", "w")
    SEEN.append(fastmr.context().params["n"])
    os.environ["LEFT"] = os.environ.get("LEFT", "") + "x"
    sys.n_jobs = getattr(sys, "n_jobs", 0) + 1
class Mapper:
    def __call__(self, record):
        import helper
        Mapper.calls = getattr(Mapper, "calls", 0) + 1
        LOG.write("closed")
        found = SEEN, Mapper.calls, os.getcwd()[-1], os.environ["E"], os.environ["LEFT"]
        yield __import__(f"new{SEEN[0]}").N, (*found, helper.N, sys.n_jobs)

with fastmr.pool():
    import helper
    result = fastmr.texts(["x"])
    for n in 1, 2:
        os.mkdir(f"d{n}")
        os.chdir(f"d{n}")
        open(f"new{n}.py", "w").write(f"N = {n}")
        sys.path.append(os.getcwd())
        os.environ["E"], helper.N = str(n), n
        result = fastmr.map_reduce(result, Mapper, setup=setup, params={"n": n}, workers=1)
        print(*result, open("log").read())
"""
    write("helper.py", "N = 0")
    assert python(script).splitlines() == [
        "(1, ([1], 1, '1', '1', 'x', 1, 1)) closed",
        "(2, ([2], 1, '2', '2', 'x', 2, 2)) closed",
    ]


def test_jobs_of_any_kind_and_thread_share_a_pool(temp_dir):
    path = write("a.txt", many_words(9000, 9000))
    expected = fastmr.word_count(path, workers=0)

    def words(line):
        return [(word, 1) for word in line.split()]

    def job(memory):
        options = {"workers": 2, "memory": memory, "temp_dir": temp_dir}
        counted = fastmr.word_count(path, **options)
        return dict(counted), dict(fastmr.map_reduce(path, words, "sum", **options))

    with fastmr.pool(), ThreadPoolExecutor(2) as threads:
        assert list(threads.map(job, ["32M", "1G"] * 2)) == [(expected, expected)] * 4
    assert not os.listdir(temp_dir)


@posix_only
def test_a_forked_child_leaves_the_pool_to_its_parent():
    script = """
import os, fastmr
def parent_of_worker():
    return next(iter(fastmr.map_reduce(fastmr.texts(["x"]), lambda _: [(os.getppid(), 0)])))[0]
with fastmr.pool():
    parent_of_worker()
    if child := os.fork():
        os.waitpid(child, 0)
    print(parent_of_worker() == os.getpid(), flush=True)
"""
    assert python(script).split() == ["True", "True"]


@linux_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_between_jobs_ends_the_workers(name):
    script = """
import os, time, fastmr
with fastmr.pool():
    ((pid, _),) = fastmr.map_reduce(fastmr.texts(["x"]), lambda _: [(os.getpid(), 0)])
    print(pid, flush=True)
    time.sleep(60)
"""
    command = [sys.executable, Path(write("script.py", script))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as caller:
        pid = int(caller.stdout.readline())
        caller.send_signal(getattr(signal, name))
    assert wait_for(lambda: is_gone(pid))
