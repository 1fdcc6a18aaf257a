"""The rows about `unspool convert`."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import robot
import same
from logs import mcap_statistics
from measure import Failure, Read, paired, run, seconds
from report import Result
from workloads import Bench, times


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    yield "convert, 10 s of robot.mcap", partial(clip, bench)
    yield "convert, all of robot.mcap", partial(against_cp, bench)
    yield "convert, all of robot.mcap, both on disk", partial(against_flushed_cp, bench)
    yield "convert, ten times the data", partial(tenfold_memory, bench)


def output(bench: Bench) -> Path:
    return bench.scratch / "converted.mcap"


def convert(bench: Bench, path: Path, *arguments: str) -> Read:
    return Read([bench.unspool, "convert", path, "-o", output(bench), "--compression", "none", *arguments])


def clip(bench: Bench) -> Result:
    path = robot.log(bench)
    used, size = convert(bench, path, "--start", "+20s", "--end", "+30s").stats()["bytes_read"], path.stat().st_size
    written = mcap_statistics(output(bench))
    if written.message_end_time - written.message_start_time < 9.9e9:
        raise Failure("the clip is shorter than its window")
    return Result("robot.mcap's size", f"{used:,} of {size:,} bytes", 100 * used / size, "% read", at_most=25)


def against_cp(bench: Bench) -> Result:
    path, copy = robot.log(bench), bench.scratch / "copied.mcap"
    pair = paired(convert(bench, path).seconds, lambda: seconds(lambda: run(["cp", path, copy])), bench.runs)
    same.check_count(mcap_statistics(output(bench)).message_count, mcap_statistics(path).message_count)
    copy.unlink()
    return Result("cp", times(pair), pair.ratio, "x the time", at_most=2)


def against_flushed_cp(bench: Bench) -> Result:
    """convert waits until its file is on the disk, while cp alone leaves its copy in the page cache."""
    path, copy = robot.log(bench), bench.scratch / "copied.mcap"

    def cp() -> None:
        run(["cp", path, copy])
        with copy.open("rb+") as file:
            os.fsync(file.fileno())

    pair = paired(convert(bench, path).seconds, lambda: seconds(cp), bench.runs)
    copy.unlink()
    return Result("cp and fsync", times(pair), pair.ratio, "x the time", at_most=2)


def tenfold_memory(bench: Bench) -> Result:
    large, small = (bench.peak(convert(bench, path)) for path in (bench.logs.tenfold(), bench.logs / "imu.mcap"))
    return Result("imu.mcap", f"{large:.0f} MiB, {small:.0f} MiB", large / small, "x the memory", at_most=1.2)
