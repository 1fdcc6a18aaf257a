"""The rows about `--select` and the expressions of `--where`."""

from collections.abc import Callable, Iterator
from functools import partial

import pyarrow.compute as pc
import timeline
from measure import Failure, paired
from report import Result
from workloads import Bench, times

SELECT = [
    "--select",
    "degrees(yaw(orientation)) as yaw, norm(linear_acceleration) as g, angular_velocity.x * 2 + 1 as rate, "
    "abs(angular_velocity.z) > 0.5 as turning, header.stamp.sec + header.stamp.nanosec / 1e9 as stamp",
]
FIELDS = ["--fields", "orientation,linear_acceleration,angular_velocity.x,angular_velocity.z,header.stamp"]
WHERE = ["--where", "norm(linear_acceleration) + 1 > 0"]


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    yield "select, imu.mcap", partial(cost, bench)
    yield "select, ten times the data", partial(timeline.tenfold_memory, bench, SELECT)
    yield "computed filter, ten times the data", partial(timeline.tenfold_memory, bench, WHERE)


def cost(bench: Bench) -> Result:
    path = bench.logs / "imu.mcap"
    read, plain = bench.imu(path, *SELECT), bench.imu(path, *FIELDS)
    want = pc.add(pc.multiply(pc.struct_field(plain.table()["angular_velocity"], "x"), 2), 1)
    if not read.table()["rate"].equals(want):
        raise Failure("a selected column differs from pyarrow's")
    del want
    pair = paired(read.seconds, plain.seconds, bench.runs)
    return Result("a read of their fields", times(pair), pair.ratio, "x the time", at_most=1.3)
