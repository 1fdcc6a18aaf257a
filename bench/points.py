"""The rows about `--points`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import robot
import same
from logs import mcap_rows
from measure import Failure, paired, seconds
from report import Result
from rosbags.highlevel import AnyReader
from workloads import Bench, times

TOPIC = "/points"
TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"], 1))


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    for name in ["robot.mcap", "robot.bag"]:
        yield f"points, {name}", partial(race, bench, name)
    yield "points, ten times the data", partial(tenfold_memory, bench)
    yield "points in a frame, ten times the data", partial(tenfold_memory, bench, "--frame", "odom")


def by_rosbags(path: Path) -> Iterator[dict[str, Any]]:
    """A NumPy view of each cloud, and a copy of each of its columns."""
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages([c for c in reader.connections if c.topic == TOPIC]):
            cloud: Any = reader.deserialize(data, connection.msgtype)
            names, formats, offsets = zip(*((f.name, TYPES[f.datatype], f.offset) for f in cloud.fields), strict=True)
            point = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": cloud.point_step})
            view = cloud.data.view(point)
            yield {name: view[name].copy() for name in names}


def race(bench: Bench, name: str) -> Result:
    path = robot.log(bench, name)
    read = bench.read(path, "--points", topic=TOPIC)
    ours, start = read.table(), 0
    for columns in by_rosbags(path):
        theirs = pa.table(columns)
        if not ours.slice(start, len(theirs)).select(theirs.column_names).equals(theirs):
            raise Failure(f"the points from {start} on differ")
        start += len(theirs)
    same.check_count(len(ours), start)
    del ours
    pair = paired(read.seconds, partial(seconds, lambda: sum(1 for _ in by_rosbags(path))), bench.runs)
    return Result("rosbags and NumPy", times(pair), 1 / pair.ratio, "x as fast", at_least=1)


def tenfold_memory(bench: Bench, *flags: str) -> Result:
    path = robot.log(bench)
    clouds = mcap_rows(path, TOPIC)
    reads = (bench.read(path, "--points", *flags, "--rows", f"0:{n}", topic=TOPIC) for n in [clouds, clouds // 10])
    large, small = map(bench.peak, reads)
    return Result(
        "a tenth of the clouds", f"{large:.0f} MiB, {small:.0f} MiB", large / small, "x the memory", at_most=1.2
    )
