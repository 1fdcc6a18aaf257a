"""Writes binary_json.mcap with cbor2, msgpack and mcap. Each topic has one message.

The payloads without a schema are also saved for the tests of sdk/codec/json.
"""

import datetime
import math
from pathlib import Path

import cbor2
import msgpack
from mcap.writer import CompressionType, Writer

CODEC_DATA = Path(__file__).resolve().parents[3] / "sdk/codec/json/testdata"
VALUES = {
    "text": 'a"\n',
    "blob": b"\x00\xff",
    "high": 2**64 - 1,
    "low": -(2**63),
    "floats": [math.nan, math.inf, -math.inf, 0.1, 1.5],
    "at": datetime.datetime(2024, 1, 2, 3, 4, 5, 6, tzinfo=datetime.UTC),
    "keys": {1: True, b"\xff": False, (1, "a"): True},
}
SCHEMA = b'{"properties": {"n": {"type": "integer"}, "blob": {"contentEncoding": "base64"}}}'
SMALL = {"blob": b"\x00\xff", "n": 1}
TOPICS = {
    "cbor": (cbor2.dumps({**VALUES, "other": cbor2.CBORTag(99, "x")}), cbor2.dumps(SMALL)),
    "msgpack": (
        msgpack.packb({**VALUES, "other": msgpack.ExtType(5, b"x")}, datetime=True),
        msgpack.packb(SMALL),
    ),
}

with Path(__file__).with_name("binary_json.mcap").open("wb") as out:
    writer = Writer(out, compression=CompressionType.NONE)
    writer.start()
    schema = writer.register_schema("Small", "jsonschema", SCHEMA)
    for encoding, (values, small) in TOPICS.items():
        writer.add_message(writer.register_channel(f"/{encoding}", encoding, 0), 1, values, 1)
        (CODEC_DATA / f"values.{encoding}").write_bytes(values)
        typed = writer.register_channel(f"/{encoding}/schema", encoding, schema)
        writer.add_message(typed, 1, small, 1)
    writer.finish()
