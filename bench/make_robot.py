#!/usr/bin/env python3
"""Write one robot's recording as recorders write it by default: mostly sensor blobs, uncompressed.

usage: make_robot.py DIR [SECONDS]     needs: rosbags, mcap, numpy, pillow, pyarrow

  robot.mcap        uncompressed chunks of 768 KiB without checksums, as `ros2 bag record` writes
  robot-zstd.mcap   the same in zstd chunks with checksums
  robot.bag         uncompressed, as `rosbag record` writes

Each has two 30 Hz JPEG cameras, a 10 Hz lidar of 32,768 points, /imu at 200 Hz, /odom, /tf,
/tf_static, /joint_states and 100 small status topics. 60 seconds are about 1 GB.
"""

import io
import sys
from collections.abc import Callable, Iterator
from heapq import merge
from pathlib import Path
from typing import Any

import make_data as md
import numpy as np
from mcap.writer import CompressionType, Writer
from PIL import Image
from rosbags import rosbag1
from rosbags.typesys import get_types_from_msg

POINT_FIELDS = {
    "x": ("<f4", 0),
    "y": ("<f4", 4),
    "z": ("<f4", 8),
    "intensity": ("<f4", 16),
    "t": ("<u4", 20),
    "ring": ("<u2", 24),
}
POINT = np.dtype(
    {
        "names": list(POINT_FIELDS),
        "formats": [kind for kind, _ in POINT_FIELDS.values()],
        "offsets": [offset for _, offset in POINT_FIELDS.values()],
        "itemsize": 32,
    }
)
POINT_TYPES = {"<f4": 7, "<u4": 6, "<u2": 4}


def jpegs(rng: np.random.Generator) -> list[np.ndarray]:
    frames = []
    for _ in range(16):
        coarse = Image.fromarray(rng.integers(0, 256, (120, 160, 3), dtype=np.uint8)).resize((640, 480))
        coarse.save(out := io.BytesIO(), "JPEG", quality=75)
        frames.append(np.frombuffer(out.getvalue(), np.uint8))
    return frames


def messages(store: Any, seconds: int) -> Iterator[md.Message]:
    rng = np.random.default_rng(3)
    frames = jpegs(rng)

    def new(name: str, *args: Any) -> Any:
        return store.types[name.replace("/", "/msg/")](*args)

    def camera(ns: int) -> Any:
        return new("sensor_msgs/CompressedImage", md.header(store, ns, "camera"), "jpeg", frames[rng.integers(16)])

    def lidar(ns: int) -> Any:
        points = np.zeros(32768, POINT)
        for name in ("x", "y", "z", "intensity"):
            points[name] = (rng.standard_normal(len(points), np.float32) * 10).round(3)
        points["t"], points["ring"] = np.arange(len(points)) // 32 * 97_000, np.arange(len(points)) % 32
        fields = [
            new("sensor_msgs/PointField", name, offset, POINT_TYPES[kind], 1)
            for name, (kind, offset) in POINT_FIELDS.items()
        ]
        return new(
            "sensor_msgs/PointCloud2",
            md.header(store, ns, "lidar"),
            1,
            len(points),
            fields,
            False,
            POINT.itemsize,
            points.nbytes,
            points.view(np.uint8),
            True,
        )

    def place(ns: int) -> tuple[list[float], list[float]]:
        angle = (ns - md.START_NS) / 1e10
        return [5 * np.sin(angle), 5 - 5 * np.cos(angle), 0.0], [0.0, 0.0, np.sin(angle / 2), np.cos(angle / 2)]

    def link(ns: int, parent: str, child: str, shift: list[float], turn: list[float]) -> Any:
        return new(
            "geometry_msgs/TransformStamped",
            md.header(store, ns, parent),
            child,
            new(
                "geometry_msgs/Transform", new("geometry_msgs/Vector3", *shift), new("geometry_msgs/Quaternion", *turn)
            ),
        )

    def odom(ns: int) -> Any:
        shift, turn = place(ns)
        pose = new("geometry_msgs/Pose", new("geometry_msgs/Point", *shift), new("geometry_msgs/Quaternion", *turn))
        twist = new("geometry_msgs/Twist", *(new("geometry_msgs/Vector3", *rng.normal(size=3)) for _ in range(2)))
        return new(
            "nav_msgs/Odometry",
            md.header(store, ns, "odom"),
            "base_link",
            new("geometry_msgs/PoseWithCovariance", pose, np.eye(6).ravel()),
            new("geometry_msgs/TwistWithCovariance", twist, np.eye(6).ravel()),
        )

    def at(hz: int, topic: str, make: Callable[[int], Any]) -> Iterator[md.Message]:
        for i in range(seconds * hz):
            ns = md.START_NS + i * 10**9 // hz
            yield ns, topic, make(ns)

    mounts = [
        link(md.START_NS, "base_link", child, [0.2, 0.0, height], [0.0, 0.0, 0.0, 1.0])
        for child, height in (("lidar", 0.6), ("camera", 0.4), ("imu_link", 0.1))
    ]
    return merge(
        [(md.START_NS, "/tf_static", new("tf2_msgs/TFMessage", mounts))],
        md.imu_messages(store, md.imu_samples(seconds * 200)),
        at(50, "/odom", odom),
        at(10, "/points", lidar),
        at(50, "/tf", lambda ns: new("tf2_msgs/TFMessage", [link(ns, "odom", "base_link", *place(ns))])),
        at(
            100,
            "/joint_states",
            lambda ns: new("sensor_msgs/JointState", md.header(store, ns, ""), md.JOINTS, *rng.normal(size=(3, 7))),
        ),
        *(at(30, f"/{side}/image/compressed", camera) for side in ("front", "wrist")),
        *(at(5, f"/status/{n:03}", lambda _: new("std_msgs/Float64", rng.normal())) for n in range(100)),
        key=lambda m: m[0],
    )


def write_mcap(path: Path, seconds: int, compression: CompressionType) -> None:
    with path.open("wb") as out:
        writer = Writer(
            out, chunk_size=768 << 10, compression=compression, enable_crcs=compression != CompressionType.NONE
        )
        writer.start("ros2")
        schemas: dict[str, int] = {}
        channels: dict[str, int] = {}
        for ns, topic, message in messages(md.ROS2, seconds):
            kind = message.__msgtype__
            if kind not in schemas:
                schemas[kind] = writer.register_schema(
                    kind, "ros2msg", md.ROS2.generate_msgdef(kind, ros_version=2)[0].encode()
                )
            if topic not in channels:
                channels[topic] = writer.register_channel(topic, "cdr", schemas[kind])
            writer.add_message(channels[topic], ns, bytes(md.ROS2.serialize_cdr(message, kind)), ns)
        writer.finish()  # type: ignore[no-untyped-call]


def main(folder: Path, seconds: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_mcap(folder / "robot.mcap", seconds, CompressionType.NONE)
    write_mcap(folder / "robot-zstd.mcap", seconds, CompressionType.ZSTD)
    md.ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    (folder / "robot.bag").unlink(missing_ok=True)
    md.write_all(rosbag1.Writer(folder / "robot.bag"), md.ROS1, messages(md.ROS1, seconds))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) == 3 else 60)
