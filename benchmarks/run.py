"""Times fastmr beside its peers, and prints a table: run.py [ROW...] [--peer NAME]

Each program is run twice in a row. The first run warms the machine, and has its memory watched
and its output checked; the second is timed. The figure is the median of the rounds.
"""

import argparse
import contextlib
import hashlib
import importlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import corpora
import psutil

HERE = Path(__file__).resolve().parent
ROWS = {
    name: row
    for path in sorted(HERE.glob("rows*.py"))
    for name, row in importlib.import_module(path.stem).ROWS.items()
}
SLOW = 6  # seconds; a program slower than this is run only once
HEADER = (
    "| Job | fastmr, s | Memory, MiB | Peers, s | Against the best | Target |\n"
    "| --- | --- | --- | --- | --- | --- |"
)


def own_memory(pid):
    """Anonymous and shared memory, of a process and all under it. Mapped files do not count."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in [top := psutil.Process(pid), *top.children(recursive=True)]:
            with contextlib.suppress(OSError):
                lines = Path(f"/proc/{member.pid}/status").read_text().splitlines()
                total += sum(
                    int(line.split()[1])
                    for line in lines
                    if line.startswith(("RssAnon", "RssShmem"))
                )
    return total // 1024


def execute(command, variables, watch):
    """The seconds that it took and, if asked, its peak memory. None if it failed."""
    Path(variables["OUT"]).unlink(missing_ok=True)
    peak, started = 0, time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(["bash", "-c", command], env=os.environ | variables, stderr=log)
        while watch and process.poll() is None:
            peak = max(peak, own_memory(process.pid))
            time.sleep(max(0.005, min(0.1, (time.perf_counter() - started) / 50)))
        if process.wait():
            log.seek(0)
            print(f"failed: {command}\n{log.read().decode()[-500:]}", file=sys.stderr)
            return None
    seconds = time.perf_counter() - started
    if (own_time := Path(variables["OUT"] + ".seconds")).exists():  # it leaves start-up aside
        seconds = float(own_time.read_text())
        own_time.unlink()
    return seconds, peak


def digest(path, same):
    if same == "lines":
        return hash(tuple(sorted(Path(path).read_bytes().splitlines())))
    if same == "Chinese":
        return re.findall("(?m)^[\u4e00-\u9fff].*", Path(path).read_text("utf-8"))
    hashed = hashlib.sha1()
    with open(path, "rb") as file:
        while same == "bytes" and (block := file.read(1 << 20)):
            hashed.update(block)
    return hashed.digest()


def read_into_cache(corpus):
    """Read a file or a folder, or the first program alone would wait for the disk."""
    for path in filter(Path.is_file, [corpus, *corpus.rglob("*")]):
        with open(path, "rb", buffering=0) as file:
            while file.read(1 << 20):
                pass


def measure(row, only_peer, n_rounds, folder):
    """Each program's median time, or why it has none; and fastmr's peak memory."""
    variables = {
        "IN": str(row.corpus()),
        "OUT": f"{folder}/out.tsv",
        "BENCHMARKS": str(HERE),
        "EXAMPLES": str(HERE.parent / "examples"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    read_into_cache(Path(variables["IN"]))
    commands = {"fastmr": row.ours} | {n: c for n, c in row.peers.items() if only_peer in (None, n)}
    times, faults, digests, peaks = {name: [] for name in commands}, {}, {}, {}
    for _ in range(n_rounds):
        for name, command in commands.items():
            if name in faults or max(times[name], default=0) > SLOW:
                continue
            if not (first := execute(command, variables, watch=True)):
                faults[name] = "failed"
                continue
            digests[name], peaks[name] = digest(variables["OUT"], row.same), first[1]
            if digests[name] != digests.get("fastmr"):
                faults[name] = "other output"
            else:
                times[name].append(
                    (first if first[0] > SLOW else execute(command, variables, False))[0]
                )
    return {name: faults.get(name) or statistics.median(times[name]) for name in commands}, peaks


def shown(seconds):
    return seconds if isinstance(seconds, str) else f"{seconds:.3g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=" ".join(ROWS))
    parser.add_argument("--peer", help="only this one")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    corpora.DATA.mkdir(parents=True, exist_ok=True)
    os.environ.pop("PYTHONUNBUFFERED", None)  # it would make each line of a script a system call
    print(HEADER)
    for name in arguments.rows or ROWS:
        row = ROWS[name]
        with tempfile.TemporaryDirectory(dir=corpora.DATA) as folder:
            times, peaks = measure(row, arguments.peer, arguments.rounds, folder)
        ours = times.pop("fastmr")
        timed = [seconds for seconds in times.values() if not isinstance(seconds, str)]
        ratio = min(timed) / ours if timed else 0
        target = f"{row.target:.2g}x" + ", short" * (ratio < row.target) if row.target else ""
        others = ", ".join(f"{peer} {shown(seconds)}" for peer, seconds in times.items())
        cells = row.title, shown(ours), peaks.get("fastmr"), others, f"{ratio:.2f}x", target
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
