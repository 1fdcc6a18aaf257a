"""Writes xtypes.jsonl with Cyclone DDS's serializer.

pip install cyclonedds==11.0.1 && python make_xtypes.py > xtypes.jsonl
"""

import json
from dataclasses import fields, is_dataclass
from typing import Any, Optional

from cyclonedds.idl import Endianness, IdlUnion, annotations, make_idl_struct, types

DEFINITION = """
@final union Reading switch (short) { case 1: case -2: double level; case 3: string label; default: octet code; };
@final struct Point { double x; string name; };
@mutable struct Part { @id(7) long long n; @optional string note; };
@final struct Unions { octet a; sequence<Reading> all; double z; };
@final struct Optionals { @optional double a; @optional Point p; @optional octet b; double z; };
@appendable struct Appended { long id; @optional Point p; @optional double volts; };
@mutable struct Tagged {
  octet a; short b; @id(20000) long c; double d; @hashid string e; @hashid("other") sequence<long> f;
  @id(40) sequence<double> g; @optional Part part; sequence<Part> parts;
};
@mutable @autoid struct Hashed { long first; @optional double second; };
"""


@annotations.final
class Reading(IdlUnion, discriminator=types.int16):
    level: types.case[[1, -2], types.float64]
    label: types.case[3, str]
    code: types.default[types.uint8]


def struct(name: str, kind: Any, notes: dict[str, Any], /, **members: Any) -> Any:
    return kind(make_idl_struct(name, name, members, dataclassify=True, field_annotations=notes))


def optional(t: Any) -> Any:
    return Optional[t]  # noqa: UP045


def plain(value: Any) -> Any:
    if isinstance(value, Reading):
        branch = {1: "level", -2: "level", 3: "label"}.get(value.discriminator, "code")
        return {"discriminator": value.discriminator, "level": None, "label": None, "code": None, branch: value.value}
    if is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in fields(value)}
    return [plain(v) for v in value] if isinstance(value, list) else value


u8, i32, f64, seq = types.uint8, types.int32, types.float64, types.sequence
final, mutable = annotations.final, annotations.mutable
Point = struct("Point", final, {}, x=f64, name=str)
Part = struct("Part", mutable, {"n": {"id": 7}}, n=types.int64, note=optional(str))
Unions = struct("Unions", final, {}, a=u8, all=seq[Reading], z=f64)
Optionals = struct("Optionals", final, {}, a=optional(f64), p=optional(Point), b=optional(u8), z=f64)
Appended = struct("Appended", annotations.appendable, {}, id=i32, p=optional(Point), volts=optional(f64))
ids = {"c": {"id": 20000}, "e": {"hash_id": None}, "f": {"hash_id": b"other"}, "g": {"id": 40}}
numbers = {"a": u8, "b": types.int16, "c": i32, "d": f64}
Tagged = struct("Tagged", mutable, ids, **numbers, e=str, f=seq[i32], g=seq[f64], part=optional(Part), parts=seq[Part])
Hashed = annotations.autoid("hash")(struct("Hashed", mutable, {}, first=i32, second=optional(f64)))

readings = [Reading(discriminator=d, value=v) for d, v in [(1, 1.5), (3, "ab"), (-2, 2.5), (0, 9)]]
for samples in [
    [Unions(1, readings, 3.5), Unions(2, [], 4.5)],
    [Optionals(1.5, Point(2.5, "p"), 3, 4.5), Optionals(None, None, None, 5.5), Optionals(None, None, 1, 6.5)],
    [Appended(1, Point(2.5, "abcd"), 24.5), Appended(2, None, None), Appended(3, None, 1.5)],
    [
        Tagged(1, -2, 3, 4.5, "e", [5, 6], [7.5], Part(8, "n"), [Part(9, None), Part(10, "x")]),
        Tagged(0, 0, 0, 0.5, "", [], [], None, []),
    ],
    [Hashed(1, 2.5), Hashed(3, None)],
]:
    payloads = [
        sample.serialize(endianness=order, use_version_2=version_2).hex()
        for version_2 in (False, True)
        for order in (Endianness.Little, Endianness.Big)
        for sample in samples
    ]
    rows = [json.dumps(plain(sample), separators=(",", ":")) for sample in samples] * 4
    print(json.dumps({"Type": type(samples[0]).__name__, "Definition": DEFINITION, "Payloads": payloads, "Rows": rows}))
