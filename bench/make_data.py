#!/usr/bin/env python3
"""Write the benchmark logs with writers that are not ours (rosbags, pyarrow).

usage: make_data.py DIR [SCALE]     needs: rosbags, pyarrow, numpy

  imu.mcap imu.bag imu.parquet imu.csv   the same 1,000,000 IMU samples, at 200 Hz
  drive.mcap     120 s of /imu, /odom, /tf, /joint_states and 10 Hz /points of 256 KiB
  fleet/robot=R/run-N.mcap               200 files of 2,000 IMU samples

SCALE multiplies rows, seconds and files. The values are seeded, so every run writes the same rows.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from heapq import merge
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

START_NS = 1_700_000_000_000_000_000
IMU_PERIOD_NS = 5_000_000
ROS2 = get_typestore(Stores.ROS2_HUMBLE)
ROS1 = get_typestore(Stores.ROS1_NOETIC)
COVARIANCE = np.diag([0.01, 0.01, 0.01]).ravel()
JOINTS = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3", "gripper"]

Message = tuple[int, str, Any]


def imu_samples(rows: int, seed: int = 1) -> np.ndarray:
    """Ten channels of noise at float32 precision, as a sensor driver widens them."""
    return np.random.default_rng(seed).normal(size=(rows, 10)).astype(np.float32).astype(np.float64)


def header(store: Any, ns: int, frame: str) -> Any:
    stamp = store.types["builtin_interfaces/msg/Time"](ns // 10**9, ns % 10**9)
    make = store.types["std_msgs/msg/Header"]
    return make(0, stamp, frame) if store is ROS1 else make(stamp, frame)


def imu_messages(store: Any, samples: np.ndarray, start: int = START_NS) -> Iterator[Message]:
    imu, quat, vec = (
        store.types[name]
        for name in ("sensor_msgs/msg/Imu", "geometry_msgs/msg/Quaternion", "geometry_msgs/msg/Vector3")
    )
    for i, row in enumerate(samples):
        ns, v = start + i * IMU_PERIOD_NS, row.tolist()
        yield (
            ns,
            "/imu",
            imu(
                header(store, ns, "imu_link"),
                quat(*v[:4]),
                COVARIANCE,
                vec(*v[4:7]),
                COVARIANCE,
                vec(*v[7:]),
                COVARIANCE,
            ),
        )


def drive_messages(seconds: int) -> Iterator[Message]:
    rng = np.random.default_rng(2)

    def new(name: str, *args: Any) -> Any:
        return ROS2.types[name.replace("/", "/msg/")](*args)

    def noise(name: str, n: int) -> Any:
        return new(f"geometry_msgs/{name}", *rng.normal(size=n).tolist())

    def odom(ns: int) -> Any:
        pose = new("geometry_msgs/Pose", noise("Point", 3), noise("Quaternion", 4))
        twist = new("geometry_msgs/Twist", noise("Vector3", 3), noise("Vector3", 3))
        return new(
            "nav_msgs/Odometry",
            header(ROS2, ns, "odom"),
            "base_link",
            new("geometry_msgs/PoseWithCovariance", pose, np.eye(6).ravel()),
            new("geometry_msgs/TwistWithCovariance", twist, np.eye(6).ravel()),
        )

    def tf(ns: int) -> Any:
        return new(
            "tf2_msgs/TFMessage",
            [
                new(
                    "geometry_msgs/TransformStamped",
                    header(ROS2, ns, "base_link"),
                    joint,
                    new("geometry_msgs/Transform", noise("Vector3", 3), noise("Quaternion", 4)),
                )
                for joint in JOINTS
            ],
        )

    def joints(ns: int) -> Any:
        return new("sensor_msgs/JointState", header(ROS2, ns, ""), JOINTS, *rng.normal(size=(3, 7)))

    def points(ns: int) -> Any:
        fields = [new("sensor_msgs/PointField", name, 4 * i, 7, 1) for i, name in enumerate("xyzi")]
        data = rng.normal(size=16384 * 4).round(2).astype(np.float32).view(np.uint8)
        return new(
            "sensor_msgs/PointCloud2", header(ROS2, ns, "lidar"), 1, 16384, fields, False, 16, 16 * 16384, data, True
        )

    def at(hz: int, topic: str, make: Any) -> Iterator[Message]:
        for i in range(seconds * hz):
            ns = START_NS + i * 10**9 // hz
            yield ns, topic, make(ns)

    return merge(
        imu_messages(ROS2, imu_samples(seconds * 200)),
        at(50, "/odom", odom),
        at(100, "/tf", tf),
        at(100, "/joint_states", joints),
        at(10, "/points", points),
        key=lambda m: m[0],
    )


def write_all(writer: Any, store: Any, messages: Iterable[Message]) -> None:
    serialize = store.serialize_ros1 if store is ROS1 else store.serialize_cdr
    connections = {}
    with writer:
        for ns, topic, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], ns, serialize(message, kind))


def write_mcap(path: Path, messages: Iterable[Message]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        bag = Path(scratch) / "bag"
        writer = rosbag2.Writer(bag, version=9, storage_plugin=rosbag2.StoragePlugin.MCAP)
        writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
        write_all(writer, ROS2, messages)
        shutil.move(next(bag.glob("*.mcap")), path)


def write_bag(path: Path, messages: Iterable[Message]) -> None:
    path.unlink(missing_ok=True)
    writer = rosbag1.Writer(path)
    writer.set_compression(rosbag1.Writer.CompressionFormat.LZ4)
    write_all(writer, ROS1, messages)


def write_tables(folder: Path, samples: np.ndarray) -> None:
    def struct(first: int, names: str) -> pa.Array:
        return pa.StructArray.from_arrays([samples[:, first + i] for i in range(len(names))], list(names))

    table = pa.table(
        {
            "timestamp": START_NS + np.arange(len(samples)) * IMU_PERIOD_NS,
            "frame_id": pa.repeat("imu_link", len(samples)),
            "orientation": struct(0, "xyzw"),
            "angular_velocity": struct(4, "xyz"),
            "linear_acceleration": struct(7, "xyz"),
        }
    )
    pyarrow.parquet.write_table(table, folder / "imu.parquet", row_group_size=131072, write_page_index=True)
    pyarrow.csv.write_csv(table.flatten(), folder / "imu.csv")


def main(folder: Path, scale: float) -> None:
    samples = imu_samples(int(1_000_000 * scale))
    write_mcap(folder / "imu.mcap", imu_messages(ROS2, samples))
    write_bag(folder / "imu.bag", imu_messages(ROS1, samples))
    write_tables(folder, samples)
    write_mcap(folder / "drive.mcap", drive_messages(max(1, int(120 * scale))))
    for n in range(max(2, int(200 * scale))):
        start = START_NS + n * 2000 * IMU_PERIOD_NS
        write_mcap(
            folder / "fleet" / f"robot={n % 10}" / f"run-{n:04}.mcap",
            imu_messages(ROS2, imu_samples(2000, seed=100 + n), start),
        )


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) == 3 else 1.0)
