"""The rows about `--order time` and `--with`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow.compute as pc
import same
from logs import mcap_rows
from measure import Failure, Read, paired
from report import Result
from workloads import Bench, times

# A topic that is joined to itself grows with the data on both sides.
JOIN = ["--with", "other=/imu:angular_velocity"]
# With the offset, each value lies between two rows.
LINEAR_JOIN = [*JOIN, "--match", "linear", "--with-offset", "other=-1"]
ORDER = ["--order", "time"]
# Chunks have no bounds on a field, and the stamps of imu-x10.mcap start again ten times. So every row is spilled.
SPILLED_ORDER = [*ORDER, "--time", "header.stamp"]


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    reads = {"join": JOIN, "linear join": LINEAR_JOIN, "time order": ORDER, "time order, spilled": SPILLED_ORDER}
    for name, flags in reads.items():
        yield f"{name}, imu.mcap", partial(cost, bench, flags)
        yield f"{name}, ten times the data", partial(tenfold_memory, bench, flags)


def counted(bench: Bench, path: Path, flags: list[str]) -> Read:
    read = bench.imu(path, *flags)
    same.check_count(read.stats()["rows"], mcap_rows(path, "/imu"))
    return read


def cost(bench: Bench, flags: list[str]) -> Result:
    path = bench.logs / "imu.mcap"
    read, plain = bench.imu(path, *flags), bench.imu(path)
    got, want = read.table(), plain.table()
    same.check_tables(got.select(want.column_names), want)
    if flags == JOIN and not pc.struct_field(got["other"], "angular_velocity").equals(want["angular_velocity"]):
        raise Failure("a row was not joined to itself")
    del got, want
    pair = paired(read.seconds, plain.seconds, bench.runs)
    return Result("a plain read", times(pair), pair.ratio, "x the time")


def tenfold_memory(bench: Bench, flags: list[str]) -> Result:
    large, small = (bench.peak(counted(bench, path, flags)) for path in [bench.logs.tenfold(), bench.logs / "imu.mcap"])
    return Result("imu.mcap", f"{large:.0f} MiB, {small:.0f} MiB", large / small, "x the memory", at_most=1.2)
