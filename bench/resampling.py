"""The rows about `--every`."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from measure import Failure, paired
from report import Result
from workloads import Bench, times

PERIOD = 10_000_000
EVERY = ["--every", str(PERIOD), "--match", "linear"]


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    yield "resampling, imu.mcap", partial(cost, bench)
    yield "resampling, ten times the data", partial(tenfold_memory, bench)


def cost(bench: Bench) -> Result:
    path = bench.logs / "imu.mcap"
    read, plain = bench.imu(path, *EVERY), bench.imu(path)
    got, stored = read.table().flatten(), plain.table().flatten()
    ticks, stamps = got["_index"].to_numpy(), stored["_index"].to_numpy()
    if not np.array_equal(ticks, np.arange(-(-stamps[0] // PERIOD), stamps[-1] // PERIOD + 1) * PERIOD):
        raise Failure("the times are not the multiples of the period")
    want = np.interp(ticks - stamps[0], stamps - stamps[0], stored["angular_velocity.x"].to_numpy())
    if not np.allclose(got["angular_velocity.x"].to_numpy(), want):
        raise Failure("the values differ from NumPy's")
    del got, stored
    pair = paired(read.seconds, plain.seconds, bench.runs)
    return Result("a plain read", times(pair), pair.ratio, "x the time")


def tenfold_memory(bench: Bench) -> Result:
    large, small = (bench.peak(bench.imu(path, *EVERY)) for path in [bench.logs.tenfold(), bench.logs / "imu.mcap"])
    return Result("imu.mcap", f"{large:.0f} MiB, {small:.0f} MiB", large / small, "x the memory", at_most=1.2)
