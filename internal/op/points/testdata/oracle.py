"""Writes oracle.json: seeded random clouds and scans, with the points that ROS reads from them.

Needs Debian's python3-sensor-msgs and python3-laser-geometry.
"""

import base64
import json
import math
import random
import struct
from pathlib import Path
from typing import Any

from laser_geometry import LaserProjection
from sensor_msgs import point_cloud2
from sensor_msgs.msg import LaserScan, PointCloud2, PointField

CODES = dict(enumerate("bBhHiIfd", 1))
rng = random.Random(18)


def single(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def cloud() -> dict[str, Any]:
    fields: list[dict[str, Any]] = []
    step = 0
    for i in range(rng.randint(1, 5)):
        code, count, offset = rng.randint(1, 8), rng.choice([1, 1, 1, 3]), step + rng.randint(0, 3)
        fields.append({"name": f"f{i}", "offset": offset, "datatype": code, "count": count})
        step = offset + count * struct.calcsize(CODES[code])
    step += rng.randint(0, 3)
    height, width = rng.randint(1, 3), rng.randint(1, 3)
    row_step = width * step + rng.choice([0, 5])
    # Without 0x7f and 0xff no float is NaN or infinite, which JSON cannot hold.
    data = bytes(rng.randrange(0x7F) | rng.choice([0, 0x80]) for _ in range(height * row_step))
    sizes = {"height": height, "width": width, "point_step": step, "row_step": row_step}
    sizes["is_bigendian"] = rng.random() < 0.3
    points = point_cloud2.read_points(PointCloud2(fields=[PointField(**f) for f in fields], data=data, **sizes))
    return {"message": {**sizes, "fields": fields, "data": base64.b64encode(data).decode()}, "points": list(points)}


def scan() -> dict[str, Any]:
    ranges = [rng.choice([0.5, 8.0, *(single(rng.uniform(0, 10)) for _ in range(4))]) for _ in range(12)]
    message = {
        "angle_min": single(rng.uniform(-math.pi, 0)),
        "angle_increment": single(rng.uniform(-0.5, 0.5)),
        "range_min": 0.5,
        "range_max": 8.0,
        "ranges": ranges,
        "intensities": [rng.randint(0, 99) for _ in ranges],
    }
    projected = LaserProjection().projectLaser(LaserScan(**message))
    return {"message": message, "points": list(point_cloud2.read_points(projected))}


def lines(cases: list[dict[str, Any]]) -> str:
    return "[\n" + ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases) + "\n]"


clouds, scans = lines([cloud() for _ in range(24)]), lines([scan() for _ in range(6)])
Path(__file__).with_name("oracle.json").write_text(f'{{"clouds": {clouds}, "scans": {scans}}}\n')
