"""The rows about `unspool info`."""

import json
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import robot
import same
from logs import mcap_rows
from measure import Read, run
from report import Result
from workloads import Bench


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    yield "info of robot.mcap", partial(share, bench)
    yield "info, ten times the data", partial(tenfold_memory, bench)


def info(bench: Bench, path: Path) -> Read:
    command = Read([bench.unspool, "info", path, "--json", "--no-cache"])
    listed = run(command.command, subprocess.PIPE).stdout
    rows = {topic["name"]: topic["rows"] for topic in json.loads(listed)["topics"]}
    same.check_count(rows["/imu"], mcap_rows(path, "/imu"))
    return command


def share(bench: Bench) -> Result:
    path = robot.log(bench)
    used, size = info(bench, path).stats()["bytes_read"], path.stat().st_size
    return Result("robot.mcap's size", f"{used:,} of {size:,} bytes", 100 * used / size, "% read", at_most=2)


def tenfold_memory(bench: Bench) -> Result:
    large, small = (bench.peak(info(bench, path)) for path in (bench.logs.tenfold(), bench.logs / "imu.mcap"))
    return Result("imu.mcap", f"{large:.0f} MiB, {small:.0f} MiB", large / small, "x the memory", at_most=1.2)
