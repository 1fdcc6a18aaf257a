#!/usr/bin/env python3
"""Write the logs of docs/guide.md into fleet/ beside this script, with writers that are not ours.

    pip install mcap==1.6.0 numpy==2.4.6 rosbags==0.11.9
    python examples/make_fleet.py

Two robots patrol a ring for ten seconds. Bob's run is uneventful. Ada stops for an obstacle, and her camera drops out.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mcap.writer import CompressionType, Writer
from rosbags.typesys import Stores, get_typestore

ROS2 = get_typestore(Stores.ROS2_HUMBLE)
DURATION_MS = 10_000
ODOMETRY_MS = 40
RING_RADIUS = 2.0
ROOM_RADIUS = 5.0
LIDAR_HEIGHT = 0.5
INFO, WARN, ERROR = 20, 30, 40


@dataclass(frozen=True)
class Patrol:
    robot: str
    start_ns: int
    speed: float
    log: dict[int, tuple[int, str, str]]  # by millisecond: the level, the node and the text
    stopped_ms: range = range(0)
    blind_ms: range = range(0)


PATROLS = [
    Patrol(
        "ada",
        start_ns=1_700_000_000 * 10**9,
        speed=1.2,
        log={
            0: (INFO, "planner", "patrol started"),
            4000: (WARN, "planner", "obstacle ahead, stopping"),
            5000: (ERROR, "camera", "USB timeout, reconnecting"),
            6000: (INFO, "planner", "obstacle gone, resuming"),
            6400: (INFO, "camera", "reconnected"),
        },
        stopped_ms=range(4000, 6000),
        blind_ms=range(5000, 6400),
    ),
    Patrol("bob", start_ns=1_700_000_060 * 10**9, speed=0.8, log={0: (INFO, "planner", "patrol started")}),
]


def new(name: str, *fields: Any) -> Any:
    return ROS2.types[name.replace("/", "/msg/")](*fields)


def geometry(name: str, *fields: Any) -> Any:
    return new(f"geometry_msgs/{name}", *(round(f, 6) if isinstance(f, float) else f for f in fields))


def stamp(ns: int) -> Any:
    return new("builtin_interfaces/Time", *divmod(ns, 10**9))


def header(ns: int, frame: str) -> Any:
    return new("std_msgs/Header", stamp(ns), frame)


def position(yaw: float) -> tuple[float, float, float]:
    """Where on the ring about the origin a robot has this heading."""
    return RING_RADIUS * math.sin(yaw), -RING_RADIUS * math.cos(yaw), 0.0


def heading(yaw: float) -> Any:
    return geometry("Quaternion", 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))


def transform(ns: int, parent: str, child: str, offset: tuple[float, float, float], yaw: float) -> Any:
    link = geometry("Transform", geometry("Vector3", *offset), heading(yaw))
    return new("tf2_msgs/TFMessage", [geometry("TransformStamped", header(ns, parent), child, link)])


def odometry(ns: int, yaw: float, speed: float) -> Any:
    pose = geometry("Pose", geometry("Point", *position(yaw)), heading(yaw))
    twist = geometry("Twist", geometry("Vector3", speed, 0.0, 0.0), geometry("Vector3", 0.0, 0.0, speed / RING_RADIUS))
    return new(
        "nav_msgs/Odometry", header(ns, "odom"), "base_link",
        geometry("PoseWithCovariance", pose, np.zeros(36)), geometry("TwistWithCovariance", twist, np.zeros(36)),
    )  # fmt: skip


def image(ns: int, yaw: float) -> Any:
    """A striped wall above a grey floor, which slides past as the robot turns."""
    height, width = 48, 64
    pixels = np.full((height, width, 3), 90, np.uint8)
    stripes = (np.arange(width) - round(yaw * width)) // 12 % 2
    pixels[: height * 2 // 3] = np.array([(0, 114, 178), (230, 159, 0)])[stripes]
    return new("sensor_msgs/Image", header(ns, "camera"), height, width, "rgb8", 0, width * 3, pixels.ravel())


def cloud(ns: int) -> Any:
    """The wall of a round room about the origin, which looks the same from anywhere on the ring."""
    angles = np.linspace(0, 2 * math.pi, 36, endpoint=False)
    wall = [(ROOM_RADIUS * math.cos(a), ROOM_RADIUS * math.sin(a) + RING_RADIUS) for a in angles]
    points = np.array([(x, y, z, 100) for z in (-0.5, 0, 0.5) for x, y in wall], "<f4").round(3)
    float32 = 7
    fields = [new("sensor_msgs/PointField", n, 4 * i, float32, 1) for i, n in enumerate(["x", "y", "z", "intensity"])]
    return new(
        "sensor_msgs/PointCloud2", header(ns, "lidar"), 1, len(points), fields,
        False, 16, points.nbytes, points.view(np.uint8).ravel(), True,
    )  # fmt: skip


def messages(patrol: Patrol) -> Iterator[tuple[int, str, Any]]:
    yield patrol.start_ns, "/tf_static", transform(patrol.start_ns, "base_link", "lidar", (0.0, 0.0, LIDAR_HEIGHT), 0.0)
    yaw = 0.0
    for ms in range(0, DURATION_MS, ODOMETRY_MS):
        ns = patrol.start_ns + ms * 10**6
        speed = 0.0 if ms in patrol.stopped_ms else patrol.speed
        yield ns, "/odom", odometry(ns, yaw, speed)
        yield ns, "/tf", transform(ns, "odom", "base_link", position(yaw), yaw)
        if ms % 200 == 0 and ms not in patrol.blind_ms:
            yield ns, "/camera", image(ns, yaw)
        if ms % 1000 == 0:
            yield ns, "/points", cloud(ns)
            yield ns, "/battery", new("std_msgs/Float64", round(24.6 - ms / 100_000, 2))
        if ms in patrol.log:
            level, node, text = patrol.log[ms]
            yield ns, "/rosout", new("rcl_interfaces/Log", stamp(ns), level, node, text, f"{node}.cpp", "run", 1)
        yaw += speed / RING_RADIUS * ODOMETRY_MS / 1000


def write(path: Path, patrol: Patrol) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        writer = Writer(file, compression=CompressionType.ZSTD)
        writer.start(profile="ros2")
        channels: dict[str, int] = {}
        for ns, topic, message in messages(patrol):
            kind = message.__msgtype__
            if topic not in channels:
                definition, _ = ROS2.generate_msgdef(kind, ros_version=2)
                schema = writer.register_schema(kind, "ros2msg", definition.encode())
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            data = bytes(ROS2.serialize_cdr(message, kind))
            writer.add_message(channels[topic], log_time=ns, data=data, publish_time=ns)
        writer.finish()  # type: ignore[no-untyped-call, unused-ignore]


if __name__ == "__main__":
    for patrol in PATROLS:
        write(Path(__file__).parent / "fleet" / f"robot={patrol.robot}" / "patrol.mcap", patrol)
