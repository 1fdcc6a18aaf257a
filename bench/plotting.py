"""The rows about `unspool plot`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measure import Failure, Read, paired
from report import Result
from workloads import Bench, times

FIELD = "angular_velocity.x"


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    yield "plot, imu.mcap", partial(cost, bench)
    yield "plot, ten times the data", partial(tenfold_memory, bench)


def plot(bench: Bench, path: Path) -> Read:
    """A plot that is known to give a PNG."""
    picture = bench.scratch / "plot.png"
    picture.unlink(missing_ok=True)
    command = Read([bench.unspool, "plot", path, "--topic", "/imu", "--y", FIELD, "-o", picture])
    command.seconds()
    if not picture.read_bytes().startswith(b"\x89PNG"):
        raise Failure("the plot is no PNG")
    return command


def cost(bench: Bench) -> Result:
    path = bench.logs / "imu.mcap"
    pair = paired(plot(bench, path).seconds, bench.imu(path, "--fields", FIELD).seconds, bench.runs)
    return Result("a read of the field", times(pair), pair.ratio, "x the time", at_most=1.5)


def tenfold_memory(bench: Bench) -> Result:
    large, small = (bench.peak(plot(bench, path)) for path in [bench.logs.tenfold(), bench.logs / "imu.mcap"])
    return Result("imu.mcap", f"{large:.0f} MiB, {small:.0f} MiB", large / small, "x the memory", at_most=1.2)
