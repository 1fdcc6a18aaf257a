"""The rows about `--pose`."""

import math
import struct
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import make_data as md
import numpy as np
import pyarrow.compute as pc
from measure import Failure, Read, paired, run, seconds
from report import Result
from rosbags import rosbag1
from rosbags.typesys import get_types_from_msg
from workloads import Bench, times

SECONDS = 300
PARENT, CHILD = "map", "lidar"


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    yield "pose, poses.bag", partial(against_tf2, bench)
    yield "pose, ten times the data", partial(tenfold_memory, bench)


def text(value: str) -> bytes:
    return struct.pack("<I", len(value)) + value.encode()


def header(ns: int, frame: str) -> bytes:
    return struct.pack("<3I", 0, *divmod(ns, 10**9)) + text(frame)


def link(ns: int, parent: str, child: str) -> bytes:
    """A TFMessage of one transform, which moves on a circle."""
    sin, cos = math.sin(ns / 1e10), math.cos(ns / 1e10)
    return struct.pack("<I", 1) + header(ns, parent) + text(child) + struct.pack("<7d", sin, cos, 0, 0, 0, sin, cos)


def log(bench: Bench, duration: int) -> Path:
    """/seen at 200 Hz, odometry at 50 Hz, the map's correction at 10 Hz and a fixed lidar."""
    path = bench.logs / f"poses-{duration}s.bag"
    if path.exists():
        return path
    md.ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    unfinished = path.with_suffix(".part")
    unfinished.unlink(missing_ok=True)
    with rosbag1.Writer(unfinished) as bag:
        seen = bag.add_connection("/seen", "geometry_msgs/msg/PointStamped", typestore=md.ROS1)
        tf, static = (bag.add_connection(t, "tf2_msgs/msg/TFMessage", typestore=md.ROS1) for t in ("/tf", "/tf_static"))
        bag.write(static, md.START_NS, link(md.START_NS, "base_link", CHILD))
        for i in range(duration * 200):
            ns = md.START_NS + i * 5_000_000
            bag.write(seen, ns + 1_000_000, header(ns + 1_000_000, CHILD) + bytes(24))
            for every, parent, child in ((4, "odom", "base_link"), (20, PARENT, "odom")):
                if i % every == 0:
                    bag.write(tf, ns + 1_000_000, link(ns, parent, child))
    return unfinished.rename(path)


def posed(bench: Bench, path: Path) -> Read:
    return bench.read(path, "--pose", f"p={PARENT}:{CHILD}", topic="/seen")


def against_tf2(bench: Bench) -> Result:
    path = log(bench, SECONDS)
    read = posed(bench, path)
    with tempfile.NamedTemporaryFile(suffix=".npy") as out:
        peer = partial(
            run, ["/usr/bin/python3", Path(__file__).with_name("tf2_peer.py"), path, PARENT, CHILD, out.name]
        )
        pair = paired(read.seconds, partial(seconds, peer), bench.runs)
        want = np.load(out.name)
    poses = read.table()["p"]
    leaves = [["translation", axis] for axis in "xyz"] + [["rotation", axis] for axis in "xyzw"]
    got = np.column_stack([pc.struct_field(poses, leaf).to_numpy() for leaf in leaves])
    if got.shape != want.shape or not np.allclose(got, want, rtol=0, atol=1e-6, equal_nan=True):
        raise Failure("the poses are not tf2's")
    return Result("rosbag and tf2", times(pair), 1 / pair.ratio, "x as fast", at_least=10)


def tenfold_memory(bench: Bench) -> Result:
    large, small = (bench.peak(posed(bench, log(bench, duration))) for duration in (10 * SECONDS, SECONDS))
    return Result("poses.bag", f"{large:.0f} MiB, {small:.0f} MiB", large / small, "x the memory", at_most=1.2)
