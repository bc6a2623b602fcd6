"""Real servers, on loopback."""

import contextlib
import http.server
import os
import socket
import subprocess
import sys
import threading
import time
from typing import NamedTuple

from helpers import jars, program, wait_for, write

HOST = "127.0.0.1"
SECRET = "not-a-real-secret"


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0


@contextlib.contextmanager
def running(command, folder, **options):
    with open(folder / "log", "ab") as log:
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, stdout=log, stderr=log, **options
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


class Dask(contextlib.ExitStack):
    """A scheduler, and workers that each have their own temporary folder."""

    QUIET = ("--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0")

    def __init__(self, folder):
        super().__init__()
        self.folder, port = folder, free_port()
        self.address = f"tcp://{HOST}:{port}"
        self.n_started = 0
        self.enter_context(
            running(
                [sys.executable, "-m", "dask", "scheduler", "--port", port, *self.QUIET], folder
            )
        )
        wait_for(lambda: is_listening(port), 60)

    def add_worker(self, **variables):
        self.n_started += 1
        (own := self.folder / f"worker-{self.n_started}").mkdir()
        command = [
            sys.executable,
            "-m",
            "dask",
            "worker",
            self.address,
            "--nthreads=1",
            "--no-nanny",
        ]
        command += ["--memory-limit=4GB", "--local-directory", own, *self.QUIET]
        return self.enter_context(
            running(command, own, env={**os.environ, "TMPDIR": str(own), **variables})
        )


def s3_variables(port):
    """Explicit in every respect, so that no client goes looking for a cloud."""
    return {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REQUEST_CHECKSUM_CALCULATION": "when_required",
        "AWS_RESPONSE_CHECKSUM_VALIDATION": "when_required",
    }


@contextlib.contextmanager
def rclone(protocol, folder, port, *flags):
    (folder / "data").mkdir(exist_ok=True)
    command = [program("rclone"), "serve", protocol, "data", "--addr", f"{HOST}:{port}", *flags]
    # With no time at all, the timers that clear its cache would spin.
    with running([*command, "--config=", "--cache-dir=cache", "--dir-cache-time=5ms"], folder):
        wait_for(lambda: is_listening(port))
        yield


class Hadoop(NamedTuple):
    url: str
    other_url: str  # of the same name node, through the proxy that the data node uses
    is_slow: threading.Event

    @contextlib.contextmanager
    def late_reports(self):
        """Hold up what the data node tells the name node."""
        self.is_slow.set()
        try:
            yield
        finally:
            self.is_slow.clear()


@contextlib.contextmanager
def hdfs(folder):
    url = f"hdfs://{HOST}:{(port := free_port())}"
    addresses = (
        "namenode.http-address",
        "datanode.address",
        "datanode.ipc.address",
        "datanode.http.address",
    )
    properties = {f"dfs.{name}": f"{HOST}:{free_port()}" for name in addresses} | {
        "fs.defaultFS": url,
        "hadoop.tmp.dir": folder / "data",
        "dfs.datanode.hostname": HOST,
        "dfs.replication": 1,
        "dfs.blocksize": 1 << 20,
        "dfs.namenode.safemode.extension": 0,
        "dfs.permissions.enabled": "false",
        "dfs.webhdfs.enabled": "false",
    }
    settings = "".join(
        f"<property><name>{n}</name><value>{v}</value></property>" for n, v in properties.items()
    )
    for name in ("core", "hdfs"):
        write(folder / "conf" / f"{name}-site.xml", f"<configuration>{settings}</configuration>")
    for name in ("hdfs", "datanode", "static"):
        (folder / "conf" / "webapps" / name).mkdir(parents=True)
    write(
        folder / "conf" / "log4j.properties",
        "log4j.rootLogger=INFO,out\nlog4j.appender.out=org.apache.log4j.ConsoleAppender\n"
        "log4j.appender.out.layout=org.apache.log4j.SimpleLayout\n",
    )
    java = [
        program("java"),
        "-Xmx512m",
        "-Djava.net.preferIPv4Stack=true",
        f"-Djava.io.tmpdir={folder}",
    ]
    java += ["-cp", f"conf:{jars('hdfs')}"]
    name_node = [*java, "org.apache.hadoop.hdfs.server.namenode.NameNode"]
    subprocess.run([*name_node, "-format", "-force"], cwd=folder, check=True, capture_output=True)
    data_node = [*java, "org.apache.hadoop.hdfs.server.datanode.DataNode"]
    is_slow = threading.Event()

    def may_pass(n_bytes, is_reply):
        time.sleep(0.5 if is_slow.is_set() and not is_reply else 0)
        return True

    with running(name_node, folder), proxy(port, may_pass) as other_port:
        other_url = f"hdfs://{HOST}:{other_port}"
        wait_for(lambda: is_listening(port), 120)
        with running([*data_node, "-fs", other_url], folder):
            log = folder / "log"
            wait_for(lambda: b"Successfully sent block report" in log.read_bytes(), 120)
            yield Hadoop(url, other_url, is_slow)


@contextlib.contextmanager
def proxy(to_port, may_pass):
    """Pass connections on, and drop each when `may_pass(bytes so far, is_reply)` is false."""

    def pump(source, target, is_reply):
        n_bytes = 0
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if not may_pass(n_bytes := n_bytes + len(data), is_reply):
                    break
                target.sendall(data)
        for end in (source, target):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()

    def accept():
        with contextlib.suppress(OSError):
            while True:
                client, upstream = server.accept()[0], socket.create_connection((HOST, to_port))
                for arguments in ((client, upstream, False), (upstream, client, True)):
                    threading.Thread(target=pump, args=arguments, daemon=True).start()

    with socket.create_server((HOST, 0)) as server:
        threading.Thread(target=accept, daemon=True).start()
        yield server.getsockname()[1]
        server.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def unreliable_proxy(to_port, cut_after, n_cuts):
    """Pass connections on, but drop the first few that bring back over `cut_after` bytes."""
    cuts = []

    def may_pass(n_bytes, is_reply):
        if is_cut := is_reply and n_bytes > cut_after and len(cuts) < n_cuts:
            cuts.append(n_bytes)
        return not is_cut

    with proxy(to_port, may_pass) as port:
        yield port, cuts


@contextlib.contextmanager
def web(answer):
    """Serve HTTP by calling `answer(request)`, and yield the server's URL."""

    class Request(http.server.BaseHTTPRequestHandler):
        do_GET = answer

        def reply(self, status, body=b"", headers=None):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **(headers or {})}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    with http.server.ThreadingHTTPServer((HOST, 0), Request) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://{HOST}:{server.server_port}"
        server.shutdown()
