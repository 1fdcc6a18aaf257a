"""The rows about `unspool serve`."""

import contextlib
import json
import os
import statistics
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import pyarrow as pa
import same
from mcap.writer import Writer
from measure import Failure, Read, check_exit, paired, sample_peaks, seconds
from pyarrow import flight
from report import Result
from workloads import ROOT, Bench, times

SMALL_READS = 20
STALLED_CLIENTS, STALL_SECONDS = 24, 8
ROW_BYTES, MEMORY_MIB = 20_000_000, 512


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    tiny = ROOT / "examples" / "data" / "drive.mcap"
    yield "serve, small read", partial(small, bench, tiny, endpoints)
    yield "serve, small read in one call", partial(small, bench, tiny, one_call)
    yield "serve, small read over HTTP", partial(small_over_http, bench, tiny)
    yield "serve imu.mcap", partial(bulk, bench, bench.logs / "imu.mcap", "/imu")
    yield "serve drive.mcap /points", partial(bulk, bench, bench.logs / "drive.mcap", "/points")
    yield f"serve, {STALLED_CLIENTS} stalled clients on 20 MB rows", partial(stalled, bench)


@contextlib.contextmanager
def server_of(bench: Bench, root: Path, *flags: str) -> Iterator[tuple[int, str]]:
    """A server's process id, and its address: that of HTTP if it has one, or else Flight's."""
    command: list[str | Path] = [bench.unspool, "serve", "--root", root, "--listen", "127.0.0.1:0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            if not (ready := server.stdout.readline() if server.stdout else ""):
                raise Failure("the server did not start")
            if server.stdout and "--http-listen" in flags:
                ready = server.stdout.readline()
            yield server.pid, ready.split()[-1]
        finally:
            server.terminate()


@contextlib.contextmanager
def serving(bench: Bench, root: Path) -> Iterator[flight.FlightClient]:
    with server_of(bench, root) as (_, address), flight.connect(address) as client:
        yield client


Way = Callable[[flight.FlightClient, str], Iterator[pa.RecordBatch]]


def endpoints(client: flight.FlightClient, request: str) -> Iterator[pa.RecordBatch]:
    for endpoint in client.get_flight_info(flight.FlightDescriptor.for_command(request)).endpoints:
        yield from client.do_get(endpoint.ticket).to_reader()


def one_call(client: flight.FlightClient, request: str) -> Iterator[pa.RecordBatch]:
    yield from client.do_get(flight.Ticket(request)).to_reader()


def piped(read: Read) -> Iterator[pa.RecordBatch]:
    with subprocess.Popen(read.command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as host:
        yield from pa.ipc.open_stream(host.stdout)
    check_exit(host.returncode, b"")


def consume(batches: Callable[[], Iterator[pa.RecordBatch]]) -> float:
    return seconds(lambda: sum(batch.num_rows for batch in batches()))


def typical(batches: Callable[[], Iterator[pa.RecordBatch]]) -> float:
    return statistics.median(consume(batches) for _ in range(SMALL_READS))


def small(bench: Bench, path: Path, way: Way) -> Result:
    read = bench.imu(path, "--fields", "angular_velocity")
    request = json.dumps({"sources": [path.name], "topic": "/imu", "fields": ["angular_velocity"]})
    with serving(bench, path.parent) as client:
        served = partial(way, client, request)
        same.check_tables(pa.Table.from_batches(served()), read.table())
        pair = paired(partial(typical, served), partial(typical, partial(piped, read)), bench.runs)
    return Result("unspool read", times(pair), pair.ratio, "x the time", at_most=0.2)


def small_over_http(bench: Bench, path: Path) -> Result:
    read = bench.imu(path, "--fields", "angular_velocity")
    with (
        server_of(bench, path.parent, "--http-listen", "127.0.0.1:0") as (_, url),
        contextlib.closing(HTTPConnection(url.removeprefix("http://"))) as connection,
    ):

        def served() -> Iterator[pa.RecordBatch]:
            connection.request("GET", f"/v1/read?sources={path.name}&topic=/imu&fields=angular_velocity&to=arrow")
            yield from pa.ipc.open_stream(connection.getresponse().read())

        same.check_tables(pa.Table.from_batches(served()), read.table())
        pair = paired(partial(typical, served), partial(typical, partial(piped, read)), bench.runs)
    return Result("unspool read", times(pair), pair.ratio, "x the time", at_most=0.2)


def bulk(bench: Bench, path: Path, topic: str) -> Result:
    read, request = bench.read(path, topic=topic), json.dumps({"sources": [path.name], "topic": topic})
    with serving(bench, path.parent) as client:
        served = partial(endpoints, client, request)
        table = pa.Table.from_batches(served())
        if not table.equals(read.table()):
            raise Failure("the rows differ")
        size = table.nbytes
        del table
        pair = paired(partial(consume, served), partial(consume, partial(piped, read)), bench.runs)
    measured = f"{times(pair)}: {size / pair.ours / 1e6:.0f} MB/s"
    return Result("unspool read, through a pipe", measured, 1 / pair.ratio, "x as fast")


def write_large_rows(path: Path) -> None:
    frame = b"\0\1\0\0" + struct.pack("<I", ROW_BYTES) + os.urandom(ROW_BYTES // 100).ljust(ROW_BYTES, b"\0")
    with path.open("wb") as out:
        writer = Writer(out)
        writer.start("ros2")
        schema = writer.register_schema("demo/msg/Frame", "ros2msg", b"uint8[] data")
        channel = writer.register_channel("/camera", "cdr", schema)
        for i in range(12):
            writer.add_message(channel, i, frame, i)
        writer.finish()  # type: ignore[no-untyped-call]


def stalled(bench: Bench) -> Result:
    ticket = flight.Ticket(json.dumps({"sources": ["camera.mcap"], "topic": "/camera"}))
    peaks: dict[int, int] = {}
    with tempfile.TemporaryDirectory() as root, contextlib.ExitStack() as stack:
        write_large_rows(Path(root, "camera.mcap"))
        pid, address = stack.enter_context(server_of(bench, Path(root), "--memory", f"{MEMORY_MIB}MiB"))
        for _ in range(STALLED_CLIENTS):
            stack.callback(stack.enter_context(flight.connect(address)).do_get(ticket).cancel)
        time.sleep(STALL_SECONDS)
        sample_peaks(pid, peaks)
    allowed = MEMORY_MIB + 2 * STALLED_CLIENTS * ROW_BYTES // 2**20
    return Result(
        "`--memory` and two rows each", "host and plugins", sum(peaks.values()) / 2**20, "MiB", at_most=allowed
    )
