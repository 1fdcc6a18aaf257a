#!/usr/bin/python3
"""Record tf2's poses for seeded random transforms, checked against scipy.

usage: make_answers.py > answers.json     needs Debian's python3-tf2-ros and python3-scipy
"""

import json
import random
from typing import Any

import numpy as np
import rospy
import tf2_py
from geometry_msgs.msg import TransformStamped
from scipy.spatial.transform import Rotation, Slerp

SECOND = 10**9
START = 10 * SECOND  # tf2 interpolates in float seconds, which are too coarse at present dates.
# Parent, child and the mean seconds between transforms. The map's edge is slower than tf2's default cache.
MOVING = [("map", "odom", 35), ("/odom", "base", 2), ("base", "arm", 5), ("map", "dock", 9)]
POSES = {"down": ("map", "lidar"), "up": ("arm", "odom"), "across": ("dock", "cup"), "edge": ("odom", "base")}
rng = random.Random(7)


def transform(parent: str, child: str, stamp: int) -> dict[str, Any]:
    turn = np.array([rng.gauss(0, 1) for _ in range(4)])
    return {
        "header": {"stamp": {"sec": stamp // SECOND, "nanosec": stamp % SECOND}, "frame_id": parent},
        "child_frame_id": child,
        "transform": {
            "translation": {axis: round(rng.uniform(-5, 5), 2) for axis in "xyz"},
            "rotation": dict(zip("xyzw", (turn / np.linalg.norm(turn)).round(12).tolist(), strict=True)),
        },
    }


def message(t: dict[str, Any]) -> Any:
    m = TransformStamped(child_frame_id=t["child_frame_id"])
    m.header.frame_id, m.header.stamp = t["header"]["frame_id"], rospy.Time(*t["header"]["stamp"].values())
    for part, values in t["transform"].items():
        for axis, value in values.items():
            setattr(getattr(m.transform, part), axis, value)
    return m


def lookup(buffer: Any, parent: str, child: str, stamp: int) -> list[float] | None:
    try:
        t = buffer.lookup_transform_core(parent, child, rospy.Time(*divmod(stamp, SECOND))).transform
    except (tf2_py.ExtrapolationException, tf2_py.ConnectivityException):
        return None
    values = [getattr(t.translation, axis) for axis in "xyz"] + [getattr(t.rotation, axis) for axis in "xyzw"]
    return [round(value, 10) for value in values]


def main() -> None:
    moving = []
    for parent, child, gap in MOVING:
        stamp = START
        while (stamp := stamp + int(rng.uniform(0.2, 1.8) * gap * SECOND)) < START + 120 * SECOND:
            moving.append((stamp, transform(parent, child, stamp)))
    for second in range(0, 120, 12):  # The cup is picked up.
        stamp = START + second * SECOND
        moving.append((stamp, transform("dock" if second < 60 else "arm", "cup", stamp)))
    static = transform("base", "lidar", START + 500 * SECOND)

    buffer = tf2_py.BufferCore(rospy.Duration(10_000))
    buffer.set_transform_static(message(static), "")
    for _, t in moving:
        buffer.set_transform(message(t), "")

    base = {stamp: t["transform"]["rotation"] for stamp, t in moving if t["child_frame_id"] == "base"}
    slerp = Slerp([s - START for s in base], Rotation.from_quat([list(q.values()) for q in base.values()]))
    stamps = sorted([START + rng.randrange(-5 * SECOND, 125 * SECOND) for _ in range(50)] + [min(base), max(base)])
    answers = {name: [lookup(buffer, *frames, stamp) for stamp in stamps] for name, frames in POSES.items()}
    for stamp, pose in zip(stamps, answers["edge"], strict=True):
        assert pose is None or (slerp(stamp - START).inv() * Rotation.from_quat(pose[3:])).magnitude() < 1e-8

    # Each is logged up to three seconds late, and so some are out of order.
    rows = [{"_index": stamp + rng.randrange(3 * SECOND), "transforms": [t]} for stamp, t in moving]
    recorded = {
        "tf": sorted(rows, key=lambda row: row["_index"]),
        "tf_static": [{"_index": START + 500 * SECOND, "transforms": [static]}],
        "frames": POSES,
        "stamps": stamps,
        "poses": answers,
    }
    print(json.dumps(recorded, separators=(",", ":")))


if __name__ == "__main__":
    main()
