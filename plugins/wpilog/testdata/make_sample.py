"""Writes sample.wpilog and small.wpilog beside this script with WPILib's writer. Needs robotpy-wpiutil."""

import struct
from pathlib import Path

from wpiutil import DataLogWriter


def write_small() -> None:
    """One entry, so that every topic can be read."""
    log = DataLogWriter(str(Path(__file__).with_name("small.wpilog")), "")
    speed = log.start("speed", "double", "", 1)
    for i in range(20):
        log.appendDouble(speed, i / 4, 20_000 * (i + 1))
    log.flush()
    log.stop()


def write_sample() -> None:
    log = DataLogWriter(str(Path(__file__).with_name("sample.wpilog")), "extra header")

    def start(name: str, type_name: str) -> int:
        return log.start(name, type_name, "", 1)

    log.appendBoolean(start("boolean", "boolean"), True, 10)
    log.appendInteger(start("int64", "int64"), -(2**62), -20)
    log.appendFloat(start("float", "float"), 1.5, 30)
    log.appendString(start("string", "string"), "héllo", 40)
    log.appendRaw(start("vendor", "vendor:Thing"), b"\x01\x02", 50)
    log.appendBooleanArray(start("booleans", "boolean[]"), [True, False], 60)
    log.appendIntegerArray(start("int64s", "int64[]"), [1, -2], 70)
    log.appendStringArray(start("strings", "string[]"), ["a", "", "bc"], 80)
    doubles = start("doubles", "double[]")
    log.appendDoubleArray(doubles, [0.5, 2], 90)
    log.appendDoubleArray(doubles, [], 91)

    speed = start("speed", "double")
    log.appendDouble(speed, 1, 100)
    log.setMetadata(speed, '{"unit":"m/s"}', 105)
    log.finish(speed, 110)
    speed = start("speed", "double")
    log.appendDouble(speed, 2, 120)
    log.finish(speed, 130)
    log.appendString(start("speed", "string"), "fast", 140)

    arm = struct.pack("<2d2hb4s", 1, 2, -3, 4, 1, b"ab")
    log.appendRaw(start("arm", "struct:Arm"), arm, 200)
    log.appendRaw(start("path", "struct:Point[]"), struct.pack("<4d", 1, 2, 3, 4), 210)
    log.appendRaw(start("orphan", "struct:Missing"), b"\0", 220)
    for name, schema in {
        "Arm": "Point tip; int16 joints[2]; enum {idle=0, moving=1} int8 mode; char label[4];",
        "Point": "double x;double y",
    }.items():
        log.appendRaw(start(f"/.schema/struct:{name}", "structschema"), schema.encode(), 300)
    log.flush()
    log.stop()


if __name__ == "__main__":
    write_sample()
    write_small()
