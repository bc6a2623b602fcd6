"""The benchmark's inputs, made from Debian's text packages and seeded generators.

Each is built when it is first asked for, in the folder that FASTMR_BENCH_DATA names.
"""

import csv
import functools
import gzip
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from isal import igzip

DATA = Path(os.environ.get("FASTMR_BENCH_DATA", "build/corpora")).resolve()
KB, MB, GB = 10**3, 10**6, 10**9
CONTROLS = bytes([*range(9), *range(11, 32), 127])  # the peers disagree about these
CORPORA = {}


def corpus(name):
    """Turn `build(path)` into a function that returns the path, after building it if need be."""

    def decorate(build):
        @functools.wraps(build)
        def ensure():
            path = DATA / name
            if not path.exists():
                print(f"building {name}", file=sys.stderr)
                DATA.mkdir(parents=True, exist_ok=True)
                build(unfinished := DATA / f"unfinished-{name}")
                unfinished.rename(path)
            return path

        CORPORA[name] = ensure
        return ensure

    return decorate


def debian(package):
    """The files of a package, unpacked and not installed."""
    folder = DATA / "debian" / package
    if not (folder / "usr").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "-qq", "download", package], cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "-x", next(folder.glob("*.deb")), folder], check=True)
    return folder / "usr"


def clean(text):
    return text.decode(errors="ignore").encode().translate(None, CONTROLS)


def fill(path, pieces, size):
    """Write whole lines, up to `size` bytes."""
    with open(path, "wb") as file:
        for piece in pieces:
            if len(piece) >= size:
                file.write(piece[: piece.rfind(b"\n", 0, size) + 1])
                return
            size -= file.write(piece)


def repeat(path, text, size):
    fill(path, iter(lambda: text, None), size)


def head(name, source, size):
    @corpus(name)
    def build(path):
        with open(source(), "rb") as file:
            fill(path, iter(lambda: b"".join(file.readlines(8 * MB)), b""), size)

    return build


@functools.cache
def gcide():
    return clean(gzip.decompress((debian("dict-gcide") / "share/dictd/gcide.dict.dz").read_bytes()))


def manuals(package, language):
    pages = sorted((debian(package) / "share/man" / language).rglob("*.gz"))
    text = b"".join(gzip.decompress(page.read_bytes()) for page in pages if not page.is_symlink())
    return b"".join(line for line in clean(text).splitlines(True) if not line.isascii())


@corpus("prose.txt")
def prose(path):
    data = debian("bible-kjv-text") / "lib"
    command = [debian("bible-kjv") / "bin/bible", "-p", data, "-l79", "gen1:1-rev22:21"]
    repeat(path, clean(subprocess.check_output(command)), GB)


@corpus("dictionary.txt")
def dictionary(path):
    repeat(path, gcide(), GB)


@corpus("code.txt")
def code(path):
    with tarfile.open(next(debian("linux-source-6.1").glob("src/*.tar.xz")), "r|xz") as tar:
        fill(path, (clean(tar.extractfile(item).read()) for item in tar if item.isfile()), GB)


@corpus("russian.txt")
def russian(path):
    sayings = sorted((debian("fortunes-ru") / "share/games/fortunes/ru").glob("*"))
    text = b"".join(file.read_bytes() for file in sayings if file.is_file() and not file.suffix)
    repeat(path, clean(text) + manuals("manpages-ru", "ru"), GB)


@corpus("chinese.txt")
def chinese(path):
    sayings = (debian("fortunes-zh") / "share/games/fortunes/chinese").read_bytes()
    repeat(path, clean(sayings) + manuals("manpages-zh", "zh_CN"), 250 * MB)


tiny = head("tiny.txt", prose, 10 * KB)
book = head("book.txt", prose, MB)
english_10 = head("english-10.txt", dictionary, 10 * MB)
english_30 = head("english-30.txt", dictionary, 30 * MB)
english_250 = head("english-250.txt", dictionary, 250 * MB)
english_500 = head("english-500.txt", dictionary, 500 * MB)
russian_250 = head("russian-250.txt", russian, 250 * MB)
chinese_30 = head("chinese-30.txt", chinese, 30 * MB)


@functools.cache
def vocabulary():
    words = dict.fromkeys(word for word in gcide().split() if word.isalpha())
    return pa.array([word.decode() for word in words])


def zipf(random, choices, n):
    """Draws in which the k-th choice has a chance of about 1/k."""
    return choices.take((len(choices) ** random.random(n)).astype(int) - 1)


def numbers(values):
    return pa.array(values).cast(pa.string())


def lines_of(*columns):
    lines = pc.binary_join_element_wise(*columns, "\n", "")
    return lines.buffers()[2].to_pybytes()[: pc.sum(pc.binary_length(lines)).as_py()]


@corpus("index.txt")
def index(path):
    """22 million lines in the form of Wikipedia's multistream index."""
    random, n = np.random.default_rng(1), 1_000_000
    names = pc.utf8_capitalize(vocabulary())
    with open(path, "wb") as file:
        for start in range(0, 22 * n, n):
            ids = np.arange(start, start + n)
            first, second, third = (names.take(random.integers(len(names), size=n)) for _ in "123")
            first = pc.if_else(random.random(n) < 0.1, "Category:", first)
            third = pc.if_else(random.random(n) < 0.0005, "Engineering", third)
            offsets, ids = numbers(ids // 100 * 94_531), numbers(3 * ids)
            file.write(lines_of(offsets, ":", ids, ":", first, " ", second, " ", third))


index_125 = head("index-125.txt", index, 125 * MB)


@corpus("access.log")
def access_log(path):
    random, n = np.random.default_rng(2), 500_000
    folders, pages = (zipf(random, vocabulary(), 700_000) for _ in "12")
    urls = pc.binary_join_element_wise("", folders, pages, numbers(np.arange(700_000)), "/")

    def some_lines():
        return lines_of(
            "10.0.", numbers(random.integers(256, size=n)), ".",
            numbers(random.integers(256, size=n)), ' - - [10/Oct/2026:13:55:36 +0000] "GET ',
            zipf(random, urls, n), ' HTTP/1.1" 200 ', numbers(random.integers(99_999, size=n)),
            ' "-" "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"',
        )  # fmt: skip

    fill(path, iter(some_lines, None), GB)


@corpus("phrases.txt")
def phrases(path):
    """10 GB of sentences, drawn from a stock that holds over 100 million distinct trigrams."""
    stock = []
    for seed in range(30):
        random = np.random.default_rng(seed)
        words = [zipf(random, vocabulary(), 500_000) for _ in range(12)]
        stock.append(lines_of(pc.binary_join_element_wise(*words, " ")))
    fill(path, (piece for _ in range(100) for piece in stock), 10 * GB)


@corpus("prose-10.txt")
def prose_10(path):
    repeat(path, prose().read_bytes(), 10 * GB)


@corpus("one-line.txt")
def one_line(path):
    path.write_bytes(2 * prose().read_bytes().replace(b"\n", b" "))


@corpus("orders")
def orders(path):
    """Two tables to join, 250 MB in all: `id,name` and `id,item,price`."""
    random, n_users, n = np.random.default_rng(3), 500_000, 12_000_000
    path.mkdir(exist_ok=True)
    users = lines_of(numbers(np.arange(n_users)), ",", zipf(random, vocabulary(), n_users))
    buyers, prices = (numbers(random.integers(top, size=n)) for top in (n_users, 99_999))
    (path / "users.csv").write_bytes(users)
    (path / "orders.csv").write_bytes(
        lines_of(buyers, ",", zipf(random, vocabulary(), n), ",", prices)
    )


@corpus("links.txt")
def links(path):
    """A million links among 100,000 pages, each of which has some both ways."""
    random, n_pages, n = np.random.default_rng(4), 100_000, 900_000
    ring = np.arange(n_pages)
    sources = np.concatenate([ring, random.integers(n_pages, size=n)])
    targets = np.concatenate([np.roll(ring, 1), (n_pages * random.random(n) ** 3).astype(int)])
    path.write_bytes(lines_of(numbers(sources), " ", numbers(targets)))


def compress(command, source, path):
    with open(path, "wb") as file:
        subprocess.run([command, "-c", source], stdout=file, check=True)


@corpus("english-500.txt.gz")
def english_gz(path):
    compress("gzip", english_500(), path)


@corpus("index-125.txt.bz2")
def index_bz2(path):
    compress("bzip2", index_125(), path)


@corpus("chinese.gb18030.txt")
def chinese_gb18030(path):
    path.write_bytes(chinese().read_bytes().decode().encode("gb18030"))


def excerpts(size, source=english_500):
    """A corpus in parts of about `size` bytes."""
    with open(source(), encoding="utf-8") as file:
        yield from iter(lambda: "".join(file.readlines(size)), "")


def write_parquet(source, path):
    texts = list(excerpts(2 * KB, source))
    pq.write_table(pa.table({"id": range(len(texts)), "text": texts}), path, row_group_size=10_000)


def write_json_lines(source, path):
    with open(path, "wb") as file:
        for number, text in enumerate(excerpts(2 * KB, source)):
            file.write(msgspec.json.encode({"id": number, "text": text, "tags": ["a"]}) + b"\n")


def write_csv(source, path):
    with open(path, "w", encoding="utf-8", newline="") as file:
        (writer := csv.writer(file)).writerow(["id", "text"])
        writer.writerows(enumerate(excerpts(2 * KB, source)))


def write_gzip(source, path):
    path.write_bytes(igzip.compress(source().read_bytes()))


parquet = corpus("english-500.parquet")(functools.partial(write_parquet, english_500))
json_lines = corpus("english-500.jsonl")(functools.partial(write_json_lines, english_500))


@corpus("documents.jsonl")
def documents(path):
    """Three dictionaries, cut into documents of 5 to 100 lines. No text comes twice."""
    random, number = np.random.default_rng(5), 0
    with open(path, "wb") as file:
        for source in ("wn", "gcide", "freedict-deu-eng"):
            book = debian(f"dict-{source}") / f"share/dictd/{source}.dict.dz"
            lines, start = clean(gzip.decompress(book.read_bytes())).decode().split("\n"), 0
            while start < len(lines):
                text = "\n".join(lines[start : (start := start + random.integers(5, 101))])
                meta = {"source": source, "year": int(random.integers(2000, 2020))}
                file.write(msgspec.json.encode({"id": number, "text": text, "meta": meta}) + b"\n")
                number += 1


@corpus("german.txt")
def german(path):
    """Its rarer spaces go, since `str.split` cuts at them."""
    book = debian("dict-freedict-deu-eng") / "share/dictd/freedict-deu-eng.dict.dz"
    text = re.sub(r"[^\S \n]", " ", clean(gzip.decompress(book.read_bytes())).decode())
    repeat(path, text[text.index("\n", len(text) // 100) + 1 :].encode(), GB)


def german_of(size, suffix):
    text = german if size == GB else head(f"german-{size}.txt", german, size)
    write = {
        ".txt.gz": write_gzip,
        ".jsonl": write_json_lines,
        ".csv": write_csv,
        ".parquet": write_parquet,
    }
    if suffix not in write:
        return text
    return corpus(f"german-{size}{suffix}")(functools.partial(write[suffix], text))


def chinese_of(size, suffix):
    @corpus(f"chinese-{size}{suffix}")
    def build(path):
        repeat(path, chinese().read_bytes(), size)
        if suffix == ".gb18030":
            path.write_bytes(path.read_bytes().decode().encode("gb18030"))

    return build


@corpus("small-files")
def small_files(path):
    shutil.rmtree(path, ignore_errors=True)
    for number, text in zip(range(50_000), excerpts(5 * KB), strict=False):
        (folder := path / f"{number // 500:03}").mkdir(parents=True, exist_ok=True)
        (folder / f"{number:05}.txt").write_bytes(text.encode())
    together = b"".join(file.read_bytes() for file in sorted(path.glob("*/*")))
    (DATA / "small-files.txt").write_bytes(together)


@corpus("volumes")
def volumes(path):
    path.mkdir(exist_ok=True)
    for number, text in zip(range(25), excerpts(10 * MB), strict=False):
        (path / f"{number:02}.txt").write_bytes(text.encode())


@corpus("hard-keys")
def hard_keys(path):
    """Two files of 3 million keys of the same sizes: random ones, and awkward ones."""
    path.mkdir(exist_ok=True)
    n = 1_000_000
    hard = [b"%s%07d" % (b"p" * 100, i) for i in range(n)]  # one long prefix
    hard += [b"%07d%s" % (i, b"s" * 17) for i in range(n)]  # one suffix
    hard += [b"%s" % f"{i:020b}".replace("0", "aaaa").encode() for i in range(n)]  # a deep tree
    digits = np.random.default_rng(4).integers(97, 123, sum(map(len, hard)) + len(hard), np.uint8)
    text = np.frombuffer(b"\n".join(hard) + b"\n", np.uint8)
    (path / "hard.txt").write_bytes(text)
    (path / "random.txt").write_bytes(np.where(text == 10, text, digits))


@corpus("key-orders")
def key_orders(path):
    """Files of 8 million distinct keys of 40 bytes, which differ in how hard they are to deal."""
    path.mkdir(exist_ok=True)
    random, n = np.random.default_rng(6), 8_000_000
    rows = random.integers(97, 123, (n, 41), np.uint8)
    rows[:, -1] = 10
    rows.tofile(path / "random.txt")
    np.sort(rows.view("S41").ravel()).tofile(path / "sorted.txt")
    rows[n // 50 :, :12] = ord("m")  # the first keys are no guide to the rest
    rows.tofile(path / "misleading.txt")
    rows[:, :32] = ord("p")
    rows.tofile(path / "prefixes.txt")


if __name__ == "__main__":
    for corpus_name in sys.argv[1:] or CORPORA:
        print(CORPORA[corpus_name]())
