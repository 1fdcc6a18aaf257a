"""Reads from a server on loopback, which counts what it sends and can be slow."""

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch
from urllib.parse import parse_qs, quote, unquote, urlsplit

import same
from logs import mcap_statistics
from measure import paired
from report import Result
from workloads import Bench, times

LATENCY_SECONDS = 0.03
LINK_SLACK_SECONDS = 0.01  # Lets a sender that overslept catch up.
PIECE_BYTES = 256 << 10


class Server(ThreadingHTTPServer):
    """Serves a folder as the bucket "logs", with as much of S3 as a read needs."""

    request_queue_size = 256

    def __init__(self, folder: Path, latency: float, bandwidth: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.latency = folder, latency
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.sent: list[int] = []
        self.bandwidth, self.link, self.link_free = bandwidth, threading.Lock(), 0.0

    def await_link(self, size: int) -> None:
        """All connections share the bytes per second."""
        with self.link:
            due = self.link_free = max(self.link_free, time.monotonic() - LINK_SLACK_SECONDS) + size / self.bandwidth
        time.sleep(max(due - time.monotonic(), 0))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def log_message(self, *_: object, **__: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # A client may drop what it has read ahead.
            super().handle()

    def do_GET(self) -> None:
        time.sleep(self.server.latency)
        address = urlsplit(self.path)
        query, path = parse_qs(address.query), self.server.folder / unquote(address.path).removeprefix("/logs/")
        if "list-type" in query:
            self.answer(200, listing(self.server.folder, query["prefix"][0]))
        elif path.is_file():
            size = path.stat().st_size
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            with path.open("rb") as file:
                file.seek(first)
                body = file.read(last + 1 - first)
            self.answer(206, body, {"ETag": '"1"', "Content-Range": f"bytes {first}-{first + len(body) - 1}/{size}"})
        else:
            self.answer(404, b"<Error><Code>NoSuchKey</Code></Error>")

    def answer(self, status: int, body: bytes, headers: dict[str, str] | None = None) -> None:
        self.server.sent.append(len(body))
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        for start in range(0, len(body), PIECE_BYTES):
            piece = memoryview(body)[start : start + PIECE_BYTES]
            self.server.await_link(len(piece))
            self.wfile.write(piece)


def listing(folder: Path, prefix: str) -> bytes:
    def entry(path: Path) -> str:
        key = quote(prefix + path.name)
        if path.is_dir():
            return f"<CommonPrefixes><Prefix>{key}/</Prefix></CommonPrefixes>"
        return f'<Contents><Key>{key}</Key><Size>{path.stat().st_size}</Size><ETag>"1"</ETag></Contents>'

    entries = "".join(map(entry, sorted((folder / prefix).iterdir())))
    return f"<ListBucketResult><EncodingType>url</EncodingType>{entries}</ListBucketResult>".encode()


@contextlib.contextmanager
def serving(folder: Path, latency: float = 0, bandwidth: float = math.inf) -> Iterator[Server]:
    """Also leads the processes that start meanwhile to this server, and to no other."""
    with Server(folder, latency, bandwidth) as server:
        settings = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
            "AWS_ENDPOINT_URL": server.url,
            "AWS_ACCESS_KEY_ID": "bench",
            "AWS_SECRET_ACCESS_KEY": "bench",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        threading.Thread(target=server.serve_forever).start()
        try:
            with patch.dict(os.environ, settings, clear=True):
                yield server
        finally:
            server.shutdown()


@dataclass(frozen=True)
class Remote:
    bench: Bench

    def workloads(self) -> Iterator[tuple[str, Callable[[], Result]]]:
        yield "1% window over HTTP", self.window
        yield "fleet/ in S3, 30 ms per request", self.fleet

    def window(self) -> Result:
        path = self.bench.logs / "imu.mcap"
        summary = mcap_statistics(path)
        span = summary.message_end_time - summary.message_start_time
        start = summary.message_start_time + span // 2
        window = ["--start", str(start), "--end", str(start + span // 100)]
        with serving(path.parent) as server:
            table = self.bench.imu(f"{server.url}/logs/{path.name}", *window).table()
        same.check_tables(table, self.bench.imu(path, *window).table())
        sent, size = sum(server.sent), path.stat().st_size
        measured = f"{sent:,} of {size:,} bytes, in {len(server.sent)} requests"
        return Result("imu.mcap's size", measured, 100 * sent / size, "% fetched", at_most=3)

    def fleet(self) -> Result:
        usual, single = self.bench.imu("s3://logs/fleet/"), self.bench.imu("s3://logs/fleet/", "--partitions", "1")
        with serving(self.bench.logs.folder, LATENCY_SECONDS):
            same.check_tables(usual.table(), self.bench.imu(self.bench.logs / "fleet").table())
            pair = paired(usual.seconds, single.seconds, self.bench.runs)
        return Result("--partitions 1", times(pair), 1 / pair.ratio, "x as fast", at_least=8)
