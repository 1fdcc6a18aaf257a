"""The rows about `--explode`, `--flat` and `--timestamps`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import same
from logs import mcap_rows
from report import Result
from workloads import Bench

# Each has its flags, and how many rows a message gives.
SHAPES = {
    "explode": (["--explode", "orientation_covariance"], 9),
    "flat": (["--flat"], 1),
    "timestamps": (["--timestamps", "us"], 1),
}


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    for name, (flags, rows) in SHAPES.items():
        yield f"{name}, ten times the data", partial(tenfold_memory, bench, flags, rows)


def tenfold_memory(bench: Bench, flags: list[str], rows: int) -> Result:
    def peak(path: Path) -> float:
        read = bench.imu(path, *flags)
        same.check_count(read.stats()["rows"], rows * mcap_rows(path, "/imu"))
        return bench.peak(read)

    large, small = peak(bench.logs.tenfold()), peak(bench.logs / "imu.mcap")
    return Result("imu.mcap", f"{large:.0f} MiB, {small:.0f} MiB", large / small, "x the memory", at_most=1.2)
