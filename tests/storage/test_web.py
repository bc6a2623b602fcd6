"""Sources at web addresses."""

import base64
import functools
import gzip
import http.server
import os
import threading
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import servers
from helpers import Sample, linux_only, refusal, write

import fastmr
from fastmr.jobs.counting.words import WordJob
from fastmr.storage.remote import http as client

pytestmark = linux_only

SAMPLE = Sample(50_000, 100_000)


@pytest.fixture(params=["with ranges", "without"])
def port(request, tmp_path):
    write("data/a.txt", SAMPLE.text)
    write("data/a.gz", gzip.compress(SAMPLE.text.encode()))
    if request.param == "with ranges":
        with servers.rclone("http", tmp_path, port := servers.free_port()):
            yield port
        return
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "data")
    with http.server.ThreadingHTTPServer((servers.HOST, 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.mark.parametrize("name", ["a.txt", "a.gz?signature=1"])
def test_a_web_address_is_a_source(port, name):
    url = f"http://127.0.0.1:{port}/{name}"
    assert fastmr.word_count(url, workers=2, chunk_size=3_000_000) == SAMPLE.counts


def test_failures_hide_credentials(port):
    line = refusal(f"http://user:hunter2@127.0.0.1:{port}/absent?token=hunter2")
    assert line == f"fastmr: http://127.0.0.1:{port}/absent: No such file or directory"


@pytest.mark.parametrize("port", ["with ranges"], indirect=True)
def test_a_dropped_connection_is_resumed(port):
    with servers.unreliable_proxy(port, 1_000_000, 999) as (proxy, cuts):
        assert fastmr.word_count(f"http://127.0.0.1:{proxy}/a.txt") == SAMPLE.counts
    assert len(cuts) > 3


@pytest.mark.parametrize("port", ["without"], indirect=True)
def test_a_dropped_connection_without_ranges_is_an_error(port):
    with servers.unreliable_proxy(port, 1_000_000, 999) as (proxy, _):
        line = refusal(f"http://127.0.0.1:{proxy}/a.txt?token=hunter2")
    assert line.endswith("/a.txt: the connection ended before the file did")


def test_an_empty_file(port):
    write("data/empty", "")
    assert fastmr.word_count(f"http://127.0.0.1:{port}/empty") == {}


@pytest.mark.parametrize("port", ["with ranges"], indirect=True)
def test_parquet_is_read_by_ranges_and_checked(port):
    pq.write_table(pa.table({"text": ["one"]}), "data/a.parquet")
    url = f"http://127.0.0.1:{port}/a.parquet"
    assert fastmr.word_count(url, column="text") == {"one": 1}
    job = WordJob(url, column="text")
    pq.write_table(pa.table({"text": ["two"]}), "data/a.parquet")
    os.utime("data/a.parquet", (0, 10**9))
    with pytest.raises(fastmr.Error, match="the file changed"):
        job.finish()


def test_a_slow_download_lasts_while_bytes_flow(monkeypatch):
    def trickle(request):
        request.reply(200, b"", {"Content-Length": 16})
        for _ in range(8):
            request.wfile.write(b"a ")
            time.sleep(0.1)

    monkeypatch.setattr(client, "IDLE_TIMEOUT", 0.5)
    with servers.web(trickle) as url:
        assert fastmr.word_count(url) == {"a": 8}


@pytest.mark.parametrize("failure", [429, 500, 502, 503, 504, "no reply"])
def test_a_passing_failure_is_tried_again(failure, monkeypatch):
    def every_other(request):
        requests.append(request)
        if len(requests) % 2 == 0:
            request.reply(200, b"a")
        elif failure != "no reply":
            request.reply(failure)

    requests = []
    monkeypatch.setattr(client, "RETRY_DELAYS", (0, 0))
    with servers.web(every_other) as url:
        assert fastmr.word_count(url) == {"a": 1}


@pytest.mark.parametrize(("status", "n_tries"), [(503, 3), (403, 1)])
def test_a_lasting_failure_is_named(status, n_tries, monkeypatch):
    requests = []
    monkeypatch.setattr(client, "RETRY_DELAYS", (0, 0))
    with (
        servers.web(lambda request: requests.append(request) or request.reply(status)) as url,
        pytest.raises(fastmr.Error, match=f"/a: HTTP Error {status}"),
    ):
        fastmr.word_count(f"{url}/a?token=hunter2")
    assert len(requests) == n_tries


@pytest.mark.parametrize("redirect", [301, 302, 307, 308])
def test_a_signed_address_is_sent_as_it_is(redirect):
    signed = "/a%2Fb%2fc%7E%41;d?key=a%2Fb%3D%2b+&e=::[*]"

    def answer(request):
        if request.path == "/moved":
            request.reply(redirect, headers={"Location": signed})
        else:
            request.reply(200 if request.path in (signed, "/%C3%A9%20%2F") else 403, b"a")

    with servers.web(answer) as url:
        assert fastmr.word_count([url + signed, f"{url}/moved", f"{url}/é %2F"]) == {"a": 3}


def test_a_password_goes_only_to_its_own_server():
    def echo(request):
        request.reply(
            200, base64.b64decode(request.headers.get("Authorization", " ").split(" ")[1])
        )

    def answer(request):
        places = {"/here": "/echo", "/away": other}
        if request.path in places:
            return request.reply(302, headers={"Location": places[request.path]})
        return echo(request)

    with servers.web(echo) as other, servers.web(answer) as url:
        url = url.replace("://", "://user:p%40ss@")
        assert fastmr.word_count(f"{url}/here") == {"user:p@ss": 1}
        assert fastmr.word_count(f"{url}/away") == {}


def test_proxy_variables_are_honoured(monkeypatch):
    with (
        servers.web(lambda request: request.reply(200, b"direct")) as url,
        servers.web(lambda request: request.reply(200, request.path.encode())) as proxy,
    ):
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        assert fastmr.word_count(f"{url}/a") == {f"{url}/a": 1}
        monkeypatch.setenv("no_proxy", servers.HOST)
        assert fastmr.word_count(f"{url}/a") == {"direct": 1}


@pytest.mark.parametrize("has_ranges", [False, True])
@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz?signature=1"])
def test_a_body_that_is_labelled_as_gzip(name, has_ranges):
    body = gzip.compress(b"a b a")

    def answer(request):
        headers = {"Content-Encoding": "gzip"}
        if not (has_ranges and request.headers["Range"]):
            return request.reply(200, body, headers)
        first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
        return request.reply(206, body[first : last + 1], headers)

    with servers.web(answer) as url:
        assert fastmr.word_count(f"{url}/{name}") == {"a": 2, "b": 1}


def test_an_unknown_encoding_is_named():
    with servers.web(lambda request: request.reply(200, b"a", {"Content-Encoding": "br"})) as url:
        assert "the encoding 'br'" in refusal(url)
