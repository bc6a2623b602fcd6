"""S3, HDFS and fsspec's other file systems."""

import gzip
import io
import os
import subprocess
from collections import Counter

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import servers
from fsspec.implementations.memory import MemoryFileSystem
from helpers import COMMAND, Sample, cli, linux_only, parts, refusal, tsv, write

import fastmr
from fastmr.jobs.counting.words import WordJob
from fastmr.storage import check_writable, store_for

pytestmark = linux_only

SAMPLE = Sample(50_000, 100_000)


@pytest.fixture(scope="module", autouse=True)
def s3_port():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in servers.s3_variables(port := servers.free_port()).items():
            patch.setenv(name, value)
        yield port


@pytest.fixture(scope="module")
def s3(tmp_path_factory, s3_port):
    (folder := tmp_path_factory.mktemp("s3")).joinpath("data", "bucket").mkdir(parents=True)
    with servers.rclone("s3", folder, s3_port, f"--auth-key=test,{servers.SECRET}"):
        yield "s3://bucket"


@pytest.fixture(scope="module")
def hadoop(tmp_path_factory):
    with servers.hdfs(tmp_path_factory.mktemp("hdfs")) as cluster:
        yield cluster


@pytest.fixture
def hdfs(hadoop):
    return hadoop.url


@pytest.fixture(params=["s3", "hdfs"])
def remote(request, tmp_path):
    return f"{request.getfixturevalue(request.param)}/{tmp_path.name}"


def put(url, contents):
    # hdfs-native alone gives up on a file of many blocks if a report of one is late.
    has_many_blocks = url.startswith("hdfs") and len(contents) > 1 << 20
    with store_for(url).writing(url) if has_many_blocks else fsspec.open(url, "wb") as file:
        file.write(contents)


def remote_parts(url):
    fs, path = fsspec.core.url_to_fs(url)
    fs.invalidate_cache()
    return {name.rpartition("/")[2]: fs.cat_file(name) for name in fs.find(path)}


def test_folders_globs_ranges_and_outputs(remote):
    put(f"{remote}/in/a.txt", SAMPLE.text.encode())
    put(f"{remote}/in/sub/b.gz", gzip.compress(b"zipped"))
    put(f"{remote}/in/empty.txt", b"")
    put(f"{remote}/in/_hidden/c.txt", b"unseen")
    counts = fastmr.word_count(f"{remote}/in", workers=2, chunk_size=1_100_000)
    assert counts == SAMPLE.counts + Counter(["zipped"])
    assert fastmr.word_count(f"{remote}/in/*/*.gz") == {"zipped": 1}
    for name in ("a.tsv.gz", "a.tsv.gz", "a.parquet"):
        counts.save(f"{remote}/{name}")
        assert fastmr.load(f"{remote}/{name}") == counts
    counts.save_parts(f"{remote}/out", 2)
    assert fastmr.load(f"{remote}/out") == counts
    counts.save_parts(f"{remote}/by", partitioner=lambda key: key[0], suffix=".parquet")
    assert fastmr.load(f"{remote}/by") == counts
    with pytest.raises(FileExistsError):
        counts.save_parts(f"{remote}/out")
    with pytest.raises(fastmr.Error, match="one of the inputs"):
        counts.save(f"{remote}/in/a.txt")
    with pytest.raises(FileNotFoundError):
        fastmr.word_count(f"{remote}/absent")


def test_a_job_that_fails_leaves_no_output(remote):
    put(f"{remote}/old.tsv", b"old")
    assert "line 1" in refusal(write("bad", b"\xff"), "--output-dir", f"{remote}/out")
    with pytest.raises(fastmr.Error, match="no form"):
        fastmr.map_reduce(fastmr.texts(["a"]), lambda a: [(a, {1})]).save(f"{remote}/old.tsv")
    assert remote_parts(remote) == {"old.tsv": b"old"}


def test_a_wrong_secret_is_not_shown(s3):
    put(f"{s3}/private", b"a")
    line = refusal(f"{s3}/private", env={**os.environ, "AWS_SECRET_ACCESS_KEY": "hunter2"})
    assert "s3://bucket/private" in line
    assert "hunter2" not in line


@pytest.mark.parametrize("n_cuts", [1, 999])
def test_a_dropped_connection_is_never_a_short_count(s3, s3_port, n_cuts):
    put(f"{s3}/dropped", SAMPLE.text.encode())
    with servers.unreliable_proxy(s3_port, 1_000_000, n_cuts) as (port, cuts):
        environment = {**os.environ, **servers.s3_variables(port)}
        done = subprocess.run([*COMMAND, f"{s3}/dropped"], capture_output=True, env=environment)
    assert cuts
    assert (done.returncode, done.stdout) in ((0, tsv(SAMPLE.counts)), (1, b""))
    assert done.stderr.count(b"\n") == done.returncode


def test_from_remote_to_remote_on_a_cluster(remote, tmp_path):
    put(f"{remote}/in/a.txt", SAMPLE.text.encode())
    with servers.Dask(tmp_path) as dask:
        dask.add_worker()
        to_parts = ["--output-dir", f"{remote}/out", "--reducers", 2]
        cli(f"{remote}/in", *to_parts, "--cluster", dask.address)
    cli(write("a.txt", SAMPLE.text), "--output-dir", "out", "--reducers", 2)
    assert remote_parts(f"{remote}/out") == parts("out")


def test_globs_match_what_they_would_locally(remote):
    for name in ("a.txt", "b.log", "x/c.txt", "x/y/d.txt", "z/e.txt", "_h/f.txt", "x/.g.txt"):
        put(f"{remote}/{name}", name.encode())
        write(f"local/{name}", name)
    for pattern in ("*", "*.txt", "*/*.txt", "**", "**/*", "**/*.txt", "[xz]/?.txt", "*/y", "_*/*"):
        found = fastmr.word_count(f"{remote}/{pattern}", workers=0)
        assert found == fastmr.word_count(f"local/{pattern}")
    with pytest.raises(FileNotFoundError, match="no file matches"):
        fastmr.word_count(f"{remote}/absent/*")


def parquet(word):
    pq.write_table(pa.table({"text": [word]}), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("in_folder", [False, True])
@pytest.mark.parametrize(
    ("name", "encode", "options"),
    [("a.txt", str.encode, {}), ("a.parquet", parquet, {"column": "text"})],
)
def test_a_file_that_is_replaced_is_named(remote, name, encode, options, in_folder):
    put(f"{remote}/{name}", encode("one"))
    job = WordJob(remote if in_folder else f"{remote}/{name}", **options)
    put(f"{remote}/{name}", encode("two"))
    with pytest.raises(fastmr.Error, match=f"{name}: the file changed"):
        job.finish()


def test_an_input_is_not_replaced_under_another_name(s3, hadoop):
    s3_names = [f"{s3}/same/a", "s3a://bucket/same/a", "S3://bucket/same/a", "s3:///bucket/same/a"]
    hdfs_names = [f"{hadoop.url}/{path}" for path in ("same/a", "/same//a", "same/./b/../a")]
    for names in (s3_names, [*hdfs_names, f"{hadoop.other_url}/same/a"]):
        put(names[0], b"precious")
        for source in names:
            counts = fastmr.word_count(source)
            for output in names:
                with pytest.raises(fastmr.Error, match="one of the inputs"):
                    counts.save(output)
        put(names[0], b"changed since")
        with pytest.raises(fastmr.Error, match="one of the inputs"):
            counts.save(names[0])


def test_a_copy_of_an_input_may_be_replaced(remote):
    put(f"{remote}/in/a.tsv", b"word")
    put(f"{remote}/out/a.tsv", b"word")
    fastmr.word_count(f"{remote}/in").save(f"{remote}/out/a.tsv")
    assert remote_parts(f"{remote}/out") == {"a.tsv": b"word\t1\n"}


def test_names_are_taken_as_they_are(remote):
    endings = ["", ";v3", "#b", "?b", "%41", "%", " b", "é", "+b", "[0]", "*"]
    endings.append("::b" if remote.startswith("s3") else "\tb")  # each server refuses the other
    for number, ending in enumerate(endings):
        fastmr.word_count(fastmr.texts([f"n{number}"])).save(f"{remote}/in;1/a{ending}")
    for number, ending in enumerate(endings):
        assert fastmr.load(f"{remote}/in;1/a{ending}") == {f"n{number}": 1}
    assert fastmr.word_count(f"{remote}/in;1", workers=0)["1"] == len(endings)


def test_a_name_that_the_s3_client_would_cut_short(s3):
    assert "cuts a name" in refusal(write("a", "a"), "-o", f"{s3}/a?versionId=1", status=2)


def test_hdfs_writes_wait_for_late_block_reports(hadoop):
    contents = SAMPLE.text.encode()[: 9 << 19]
    with hadoop.late_reports(), store_for(url := f"{hadoop.url}/late/a").writing(url) as file:
        file.write(contents)
    assert remote_parts(f"{hadoop.url}/late") == {"a": contents}


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_an_hdfs_file_that_cannot_be_closed_is_removed(hdfs):
    fs, _ = fsspec.core.url_to_fs(hdfs)
    put(url := f"{hdfs}/unclosed/a", b"old")
    with pytest.raises(fastmr.Error, match="unclosed/a"), store_for(url).writing(url) as file:
        file.write(b"new")
        (unfinished,) = set(fs.find("/unclosed")) - {"/unclosed/a"}
        fs.client.recover_lease(unfinished)
    assert remote_parts(f"{hdfs}/unclosed") == {"a": b"old"}


class Locked(MemoryFileSystem):
    """A file system in which some folders cannot be listed."""

    protocol = "locked"

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("locked://host"))

    def ls(self, path, detail=True, **options):
        if path.endswith("private"):
            raise PermissionError("permission denied")
        return super().ls(path, detail, **options)


@pytest.fixture
def locked(tmp_path):
    fsspec.register_implementation("locked", Locked)
    for name in ("open/a", "open/_private/b", "private/c"):
        put(f"locked://host/{tmp_path.name}/{name}", b"word")
    return f"locked://host/{tmp_path.name}"


@pytest.mark.parametrize("pattern", ["", "/*", "/*/*", "/**", "/**/a"])
def test_a_folder_that_cannot_be_listed_is_an_error(locked, pattern):
    with pytest.raises(fastmr.Error, match="/private: permission denied"):
        fastmr.word_count(locked + pattern)


@pytest.mark.parametrize("pattern", ["/open", "/o*/a", "/open/**/a"])
def test_a_folder_that_is_not_needed_is_not_listed(locked, pattern):
    assert fastmr.word_count(locked + pattern, workers=0) == {"word": 1}


def test_other_stores_are_refused_as_outputs(locked):
    counts = fastmr.word_count(fastmr.texts(["new"]))
    for save in (counts.save, counts.save_parts):
        with pytest.raises(fastmr.Error, match="not an output"):
            save(f"{locked}/open/a")
    assert fastmr.word_count(f"{locked}/open/a", workers=0) == {"word": 1}
    for url in ("abfs://container/a", "hf://datasets/a/b", "http://127.0.0.1:1/a"):
        with pytest.raises(fastmr.Error, match="not an output"):
            check_writable(url)
