"""Where the command's output goes."""

import os
import subprocess
from pathlib import Path

from helpers import COMMAND, cli, many_words, posix_only, refusal, write


def test_two_commands_that_share_a_stdout_lose_nothing():
    lines = {name: [f"{name}{n}" for n in range(600_000)] for name in "ab"}
    paths = [write(name, "\n".join(keys)) for name, keys in lines.items()]
    with open("out", "wb") as out:
        jobs = [subprocess.Popen([*COMMAND, path, "--workers=2"], stdout=out) for path in paths]
        assert [job.wait() for job in jobs] == [0, 0]
    expected = [f"{key}\t1" for keys in lines.values() for key in keys]
    assert sorted(Path("out").read_text().splitlines()) == sorted(expected)


@posix_only
def test_many_keys_are_saved_over_a_read_only_file():
    os.chmod(write("a.tsv", "old"), 0o444)
    cli(write("a.txt", many_words(30_000, 100_000)), "-o", "a.tsv", "--workers=2")
    assert Path("a.tsv").read_bytes() == cli("a.txt").stdout
    assert os.stat("a.tsv").st_mode & 0o777 == 0o444


def test_a_store_that_may_write_half_a_file_is_refused_before_any_work():
    assert "memory://" in refusal(write("bad", b"\xff"), "-o", "memory://a.tsv", status=2)


@posix_only
def test_a_terminal_by_any_name_gets_no_control_characters():
    import pty

    screen, terminal = pty.openpty()
    for name in ("/dev/stderr", os.ttyname(terminal)):
        subprocess.run([*COMMAND, write("a", "\x1b[2J"), "-o", name], stderr=terminal, check=True)
        assert os.read(screen, 99) == b"\\x1b[2J\t1\r\n"
    os.close(screen)
    os.close(terminal)


def stats(*arguments):
    *lines, _ = cli(*arguments, "--stats").stderr.decode().splitlines()
    return [int(line.split()[1]) for line in lines]


def test_stats_are_of_the_job_that_was_asked_for():
    path = write("a.txt", "a b a\nc a b\n")
    assert stats(path) == stats(path, "--top=1") == stats(path, "--plot=a.svg") == [2, 6, 3, 3]
    assert stats(path, "--min-count=2") == stats(path, "--min-count=2", "--total") == [2, 6, 3, 2]
    assert stats(path, "--total") == [2, 6, 3, 3]


def test_a_warning_is_one_line():
    done = cli("fields", write("a", "a b\nc\n"), "-f", 2)
    assert done.stderr.decode().splitlines() == ["fastmr: skipped 1 line that lacks field 2"]


def test_a_progress_bar_that_the_environment_turns_off():
    done = cli(write("a", "a"), "--progress", env={**os.environ, "TQDM_DISABLE": "1"})
    assert (done.stdout, done.stderr) == (b"a\t1\n", b"")
