import contextlib
import os
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from functools import cached_property
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / "build" / "tools"
COMMAND = [sys.executable, "-m", "fastmr"]

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def write(name, contents):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return str(name)


def cli(*arguments, status=0, **options):
    """Run the real command."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, **options)
    assert done.returncode == status, done.stderr.decode()
    return done


def refusal(*arguments, status=1, **options):
    """The one line that the command fails with."""
    done = cli(*arguments, status=status, **options)
    assert not done.stdout
    (line,) = done.stderr.decode().splitlines()
    return line


def peak_memory(*arguments, **popen_options):
    """Run the real command with a budget of 32 MiB and two workers.

    Return the most anonymous memory, in MiB, that any of its processes was seen to have.
    """
    import psutil

    peak = 0
    command = [*COMMAND, *map(str, arguments), "--memory=32M", "--workers=2"]
    with subprocess.Popen(command, **popen_options) as job:
        while job.poll() is None:
            with contextlib.suppress(psutil.Error):
                parent = psutil.Process(job.pid)
                for process in [parent, *parent.children(recursive=True)]:
                    memory = process.memory_info()
                    peak = max(peak, memory.rss - memory.shared)
            time.sleep(0.001)
    assert job.returncode == 0
    return peak >> 20


def python(script, status=0, **options):
    done = subprocess.run(
        [sys.executable, write("script.py", script)], capture_output=True, **options
    )
    assert done.returncode == status, done.stderr.decode()
    return done.stdout.decode().replace("\r\n", "\n")


def parts(folder):
    """Without Hadoop's checksum files."""
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


def tsv(counts):
    return "".join(f"{key}\t{n}\n" for key, n in sorted(counts.items())).encode()


def many_words(n_lines, n_words, seed=0):
    """Lines of eight words of many lengths."""
    draw = random.Random(seed)
    words = [f"w{number}" + "x" * (number % 7 * (number % 9)) for number in range(n_words)]
    return "".join(" ".join(draw.choices(words, k=8)) + "\n" for _ in range(n_lines))


class Sample:
    """Many words and their counts. As plain globals, they would go to every job's workers."""

    def __init__(self, n_lines, n_words):
        self.sizes = n_lines, n_words

    @cached_property
    def text(self):
        return many_words(*self.sizes)

    @cached_property
    def counts(self):
        return Counter(self.text.split())


def program(name):
    return shutil.which(
        name, path=f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}"
    ) or pytest.skip(f"needs {name}")


def jars(name):
    if not (TOOLS / name).exists():
        pytest.skip("needs Hadoop's jars: run python .ci/fetch_jars.py")
    return f"{TOOLS / name}/*"


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value
