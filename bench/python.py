"""The rows about the Python package."""

import importlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType

import peers
import same
from logs import mcap_rows
from measure import Read, check_exit, paired, seconds
from report import Result
from workloads import ROOT, Bench, times


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    yield "imu.mcap, unspool.read", partial(overhead, bench, drained=False)
    yield "imu.mcap, unspool.read", partial(overhead, bench, drained=True)
    yield "imu.mcap, read_all()", partial(whole_table, bench)


def package(bench: Bench) -> ModuleType:
    """The checkout's, with the benchmark's executable."""
    sys.path.insert(0, str(ROOT / "python" / "src"))
    os.environ["UNSPOOL_BINARY"] = str(bench.unspool)
    return importlib.import_module("unspool")


def whole_table(bench: Bench) -> Result:
    unspool, peer = package(bench), peers.Rerun(bench.logs / "imu.mcap", "/imu")
    peer.check(unspool.read(peer.path, "/imu").read_all())
    pair = paired(partial(seconds, lambda: unspool.read(peer.path, "/imu").read_all()), peer.seconds, bench.runs)
    return Result(peer.name, times(pair), 1 / pair.ratio, "x as fast", at_least=3.5)


def drain(read: Read) -> None:
    with subprocess.Popen(read.command, stdout=subprocess.PIPE) as host:
        subprocess.run(["cat"], stdin=host.stdout, stdout=subprocess.DEVNULL, check=True)
    check_exit(host.returncode, b"")


def overhead(bench: Bench, *, drained: bool) -> Result:
    """Every batch reaches Python, against a command line whose output goes nowhere, or to cat."""
    unspool, path = package(bench), bench.logs / "imu.mcap"
    command, rows = bench.imu(path), mcap_rows(path, "/imu")
    same.check_tables(unspool.read(path, "/imu").read_all(), command.table())

    def stream() -> None:
        same.check_count(sum(batch.num_rows for batch in unspool.read(path, "/imu")), rows)

    if drained:
        pair = paired(partial(seconds, stream), partial(seconds, partial(drain, command)), bench.runs)
        return Result("the command line, piped to cat", times(pair), pair.ratio, "x the time")
    pair = paired(partial(seconds, stream), command.seconds, bench.runs)
    return Result("the command line", times(pair), pair.ratio, "x the time", at_most=1.25)
