"""Compares every row that unspool reads from a folder of .wpilog files with WPILib's reader.

Needs robotpy-wpiutil, robotpy-wpimath, protobuf and pyarrow.
"""

import argparse
import json
import math
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from wpimath import geometry, kinematics
from wpiutil import wpistruct
from wpiutil.log import DataLogReader, DataLogRecord

GETTERS: dict[str, Callable[[DataLogRecord], Any]] = {
    "boolean": DataLogRecord.getBoolean,
    "int64": DataLogRecord.getInteger,
    "float": DataLogRecord.getFloat,
    "double": DataLogRecord.getDouble,
    "string": DataLogRecord.getString,
    "json": DataLogRecord.getString,
    "structschema": DataLogRecord.getString,
    "boolean[]": DataLogRecord.getBooleanArray,
    "int64[]": DataLogRecord.getIntegerArray,
    "float[]": DataLogRecord.getFloatArray,
    "double[]": DataLogRecord.getDoubleArray,
    "string[]": DataLogRecord.getStringArray,
}


class Rounded(float):
    """A number that WPILib normalises as it unpacks it, and so may change in its last bits."""


class Angle(float):
    """Radians, which WPILib wraps to one turn as it unpacks them."""


def members(value: Any) -> Any:
    """Returns a WPILib object in the shape of its struct schema."""
    match value:
        case geometry.Rotation2d():
            return {"value": Angle(value.radians())}
        case geometry.Rotation3d():
            q = value.getQuaternion()
            return {"q": {name: Rounded(getattr(q, name.upper())()) for name in "wxyz"}}
        case geometry.Translation2d():
            return {"x": value.x, "y": value.y}
        case geometry.Translation3d():
            return {"x": value.x, "y": value.y, "z": value.z}
        case geometry.Pose2d() | geometry.Pose3d() | geometry.Transform2d() | geometry.Transform3d():
            return {"translation": members(value.translation()), "rotation": members(value.rotation())}
        case kinematics.ChassisSpeeds():
            return {"vx": value.vx, "vy": value.vy, "omega": value.omega}
        case kinematics.SwerveModuleState():
            return {"speed": value.speed, "angle": members(value.angle)}
    raise SystemExit(f"compare.py does not know the members of {type(value).__name__}")


def message_members(message: Any) -> dict[str, Any]:
    def convert(value: Any) -> Any:
        return message_members(value) if hasattr(value, "ListFields") else value

    row: dict[str, Any] = {}
    for f in message.DESCRIPTOR.fields:
        value = getattr(message, f.name)
        if f.is_repeated:
            row[f.name] = [convert(item) for item in value]
        else:
            row[f.name] = None if f.has_presence and not message.HasField(f.name) else convert(value)
    return row


@dataclass
class Entry:
    type_name: str
    rows: list[tuple[int, Any]] = field(default_factory=list)


def read_entries(path: Path) -> dict[str, Entry]:
    """Returns each entry's times, with values where the reader has a getter and else bytes."""
    entries: dict[str, Entry] = {}
    active: dict[int, Entry] = {}
    for record in DataLogReader(str(path)):
        if record.isStart():
            start = record.getStartData()
            active[start.entry] = entries.setdefault(start.name, Entry(start.type))
        elif not record.isControl():
            entry = active[record.getEntry()]
            get = GETTERS.get(entry.type_name)
            entry.rows.append((record.getTimestamp() * 1000, get(record) if get else bytes(record.getRaw())))
    return entries


def message_types(entries: dict[str, Entry]) -> dict[str, Any]:
    schemas = [e for e in entries.values() if e.type_name == "proto:FileDescriptorProto" and e.rows]
    files = [descriptor_pb2.FileDescriptorProto.FromString(e.rows[0][1]) for e in schemas]
    return dict(message_factory.GetMessages(files, descriptor_pool.DescriptorPool()))


def expected_row(type_name: str, value: Any, messages: dict[str, Any]) -> Any:
    family, _, name = type_name.partition(":")
    if type_name in GETTERS:
        return {"value": value}
    if family == "proto" and name in messages:
        return message_members(messages[name].FromString(value))
    if family != "struct":
        return {"data": value}
    item = name.removesuffix("[]")
    cls = getattr(geometry, item, None) or getattr(kinematics, item)
    if item == name:
        return members(wpistruct.unpack(cls, value))
    return {"value": [members(v) for v in wpistruct.unpackArray(cls, value)]}


def same(got: Any, want: Any) -> bool:
    match want:
        case dict():
            return isinstance(got, dict) and got.keys() == want.keys() and all(same(got[k], want[k]) for k in want)
        case list() | tuple():
            return len(got) == len(want) and all(map(same, got, want))
        case float() if math.isnan(want):
            return math.isnan(got)
        case Angle():
            return abs(math.remainder(got - want, math.tau)) < 1e-12
        case Rounded():
            return bool(abs(got - want) < 1e-12)
    return bool(got == want)


def compare(unspool: str, path: Path) -> int:
    def run(*args: str) -> bytes:
        command = [unspool, args[0], str(path), *args[1:]]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout

    entries = read_entries(path)
    messages = message_types(entries)
    listed = {topic["name"]: topic["rows"] for topic in json.loads(run("topics", "--json"))}
    differences = [] if listed == {name: len(e.rows) for name, e in entries.items()} else ["the list of topics"]
    rows: Counter[str] = Counter()
    for name, entry in entries.items():
        table = pa.ipc.open_stream(run("read", f"--topic={name}", "--to", "arrow")).read_all()
        got = list(zip(table["_index"].to_pylist(), table.drop_columns(["_row", "_index"]).to_pylist(), strict=True))
        if not same(got, [(time, expected_row(entry.type_name, value, messages)) for time, value in entry.rows]):
            differences.append(name)
        rows[entry.type_name.partition(":")[0]] += len(got)
    print(f"{path.name}: {len(entries)} topics, {rows.total()} rows, {len(differences)} differences; {dict(+rows)}")
    for name in differences:
        print(f"  differs: {name}")
    return len(differences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--unspool", default="unspool", help="the host binary")
    args = parser.parse_args()
    paths = sorted(args.folder.glob("*.wpilog"))
    if not paths:
        parser.error(f"{args.folder} has no .wpilog files")
    sys.exit(1 if sum(compare(args.unspool, path) for path in paths) else 0)


if __name__ == "__main__":
    main()
