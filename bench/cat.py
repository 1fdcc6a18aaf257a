"""The row about `unspool cat`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measure import Read
from report import Result
from workloads import Bench


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    yield "cat, ten times the data", partial(tenfold_memory, bench)


def tenfold_memory(bench: Bench) -> Result:
    def peak(path: Path) -> float:
        return bench.peak(Read([bench.unspool, "cat", path]))

    large, small = peak(bench.logs.tenfold()), peak(bench.logs / "imu.mcap")
    return Result("imu.mcap", f"{large:.0f} MiB, {small:.0f} MiB", large / small, "x the memory", at_most=1.2)
