"""Finding, checking and writing local files."""

import glob
import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import linux_only, posix_only, write

import fastmr
from fastmr.storage import LOCAL, local


def names(pattern):
    return [file.name.replace(os.sep, "/") for file in LOCAL.find(pattern, [])]


def contents(file):
    return b"".join(LOCAL.read(file, 0, file.size, 1 << 16, mapped=False))


@posix_only
@pytest.mark.parametrize(
    "source",
    ["c", "c/", "c/*", "c/*/", "c/**", "c/*/a.txt", "c/*/*.txt", "c/**/*.txt", "**/**/a.*"],
)
def test_a_real_folder_is_walked_once_under_its_real_name(source):
    write("c/2024/a.txt", "word")
    os.symlink("2024", "c/latest")
    os.symlink("2024", "c/0-first")
    os.symlink("..", "c/2024/up")
    os.symlink(".", "c/2024/here")
    assert names(source) == ["c/2024/a.txt"]
    assert fastmr.word_count(source) == {"word": 1}
    assert fastmr.word_count([source, source]) == {"word": 2}


@posix_only
@pytest.mark.parametrize("source", ["c", "c/*", "c/**/*.txt"])
def test_links_to_files_and_to_folders_elsewhere_are_read(source):
    for name in ("c/a.txt", "c/_hidden/h.txt", "other/b.txt", "other/sub/s.txt"):
        write(name, "word")
    links = {
        "l.txt": "a.txt",
        "p": "../other/sub",
        "q": "../other",
        "r": "../other",
        "v": "_hidden",
    }
    for name, target in links.items():
        os.symlink(target, f"c/{name}")
    assert names(source) == ["c/a.txt", "c/l.txt", "c/p/s.txt", "c/q/b.txt", "c/v/h.txt"]


@posix_only
def test_a_link_that_leads_nowhere_is_an_error_only_if_it_is_wanted():
    write("c/a.txt", "a")
    os.symlink("absent", "c/broken")
    os.symlink("loop", "c/loop")
    assert names("c/**/*.txt") == ["c/a.txt"]
    with pytest.raises(FileNotFoundError, match="c/broken"):
        names("c")


@pytest.mark.parametrize(
    "pattern",
    [
        "*/*.txt", "**/*.txt", "a*/**/[xy].txt", "a/?/../x.*", "*/b/x.txt", "a//*.txt", "./*/.d*",
        "a/**/b/*",
    ],
)  # fmt: skip
@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_glob_matches_what_python_does(pattern, is_absolute):
    for name in ("x.txt", "a/x.txt", "a/.dot", "a/b/x.txt", "a/b/c/y.txt", "a-b/y.txt", ".h/x.txt"):
        write(name, "a")
    pattern = os.path.join(glob.escape(os.getcwd()), pattern) if is_absolute else pattern
    matches = sorted(glob.glob(pattern, recursive=True))
    files = [f"{match}/y.txt" if os.path.isdir(match) else match for match in matches]
    assert list(map(Path, names(pattern))) == list(map(Path, files))


@linux_only
def test_a_folder_deeper_than_pythons_stack():
    for depth in range(1100):
        os.mkdir(folder := "deep" + "/d" * depth)
    try:
        Path(folder, "a.txt").write_text("word")
        assert fastmr.word_count(["deep", "deep/**/*.txt", "**/a.txt"]) == {"word": 3}
    finally:
        subprocess.run(["rm", "-r", "deep"], check=True)


@posix_only
@pytest.mark.parametrize("source", ["c", "c/*", "c/*/*.txt", "c/*/a.txt", "c/**/a.txt", "c/shut/*"])
def test_a_listing_that_fails_is_an_error(source):
    for folder in ("open", "shut", "_shut"):
        write(f"c/{folder}/a.txt", "a")
    os.chmod(".", 0o755)
    script = f"""
import fnmatch, os, fastmr.storage.walk
from fastmr.storage import LOCAL
if os.getuid() == 0:  # whom nothing is refused
    os.chroot(".")
    os.setuid(65534)
try:
    LOCAL.find({source!r}, [])
except PermissionError as error:
    print(error.filename)
"""
    os.chmod("c/shut", 0)
    os.chmod("c/_shut", 0)
    try:
        assert subprocess.check_output([sys.executable, "-c", script]) == b"c/shut/\n"
    finally:
        os.chmod("c/shut", 0o700)
        os.chmod("c/_shut", 0o700)


@pytest.mark.parametrize("source", ["c/a.txt", "c", "c/*.txt"])
@pytest.mark.parametrize("n_lines", [1, 3000, 100_000])
def test_a_file_may_grow_but_not_be_rewritten_longer(source, n_lines):
    text = b"old\n" * n_lines
    write("c/a.txt", text)
    (file,) = LOCAL.find(source, [])
    with open("c/a.txt", "ab") as log:
        log.write(b"more\n")
    assert contents(file) == text
    for rewritten in (b"new\n" + text, text[:-4] + b"new\nmore\n"):
        write("c/a.txt", rewritten)
        with pytest.raises(fastmr.Error, match=r"a\.txt: the file was rewritten"):
            contents(file)


def test_among_many_small_files_only_the_newest_may_grow(monkeypatch):
    monkeypatch.setattr(local, "MAX_FULL_STAMPS", 1)
    write("c/new", "a\n")
    os.utime(write("c/old", "a\n"), (1, 1))
    new, old = LOCAL.find("c", [])
    write("c/new", "a\nb\n")
    write("c/old", "longer\n")
    assert contents(new) == b"a\n"
    with pytest.raises(fastmr.Error, match="old: the file changed"):
        contents(old)


@pytest.mark.parametrize("copy", [shutil.copy, shutil.copy2])
@pytest.mark.parametrize("n_lines", [1, 100_000])
def test_another_machines_copy_is_the_same_file_unless_it_differs(copy, n_lines):
    text = b"word\n" * n_lines
    copy(write("a.txt", text), "same.txt")
    shutil.copystat("a.txt", write("other.txt", text.upper()))
    time.sleep(0.03)  # file times are coarse
    (file,) = LOCAL.find("a.txt", [])
    assert contents(file._replace(path="same.txt")) == text
    with pytest.raises(fastmr.Error, match="was replaced"):
        contents(file._replace(path="other.txt"))


def test_a_file_that_is_replaced_by_one_with_the_same_ends():
    ends = b"word\n" * 2000
    os.utime(write("a.txt", ends + b"old" + ends), (1, 1))
    (file,) = LOCAL.find("a.txt", [])
    os.replace(write("b.txt", ends + b"new" + ends), "a.txt")
    with pytest.raises(fastmr.Error, match="was replaced"):
        contents(file)


def test_a_file_that_is_rewritten_while_a_library_reads_it():
    (file,) = LOCAL.find(write("a.parquet", "old"), [])
    with pytest.raises(fastmr.Error, match="was rewritten"), LOCAL.open(file) as stream:
        assert stream.read() == b"old"
        write("a.parquet", "longer")


@pytest.fixture(params=["nameless", "hidden"])
def unfinished_file(request, monkeypatch):
    if request.param == "hidden":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)


@pytest.mark.usefixtures("unfinished_file")
def test_a_file_is_synced_only_before_it_replaces_another(monkeypatch):
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append((os.fstat(fd).st_size, Path("a").read_bytes()))
    )
    for text in (b"first", b"the second"):
        with LOCAL.writing("a") as file:
            file.write(text)
        assert (os.listdir(), Path("a").read_bytes()) == (["a"], text)
    assert synced == [(len("the second"), b"first")]


@posix_only
@pytest.mark.usefixtures("unfinished_file")
def test_a_replaced_file_keeps_its_mode_and_outlasts_a_failure():
    os.chmod(write("a", "old"), 0o440)
    os.symlink("a", "link")
    with pytest.raises(KeyboardInterrupt), LOCAL.writing("link") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert Path("a").read_text() == "old"
    with LOCAL.writing("link") as file:
        file.write(b"new")
    assert sorted(os.listdir()) == ["a", "link"]
    assert (Path("a").read_text(), stat.S_IMODE(os.stat("a").st_mode)) == ("new", 0o440)


@linux_only
def test_a_writer_that_is_killed_leaves_nothing():
    write("a", "old")
    script = """
import os, signal
from fastmr.storage import LOCAL
with LOCAL.writing("a") as first, LOCAL.writing("b") as second:
    first.write(bytes(1 << 20))
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert (os.listdir(), Path("a").read_text()) == (["a"], "old")
