import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

# A file holds its first time and its unit. One without a unit has no annotations.
DECODER = """
    import enum
    Level = enum.IntEnum("Level", {"WARN": 2, "DEBUG": 1})

    def read(log):
        start, _, unit = log.source.open().read().decode().partition(" ")
        wheel = pa.struct([plugin.field("speed", pa.float32(), unit=unit), ("id", pa.int8())])
        meaning = {"constants": Level, "description": "Of\\n\\x1b it"}
        schema = [
            plugin.field("level", pa.uint8(), **(meaning if unit else {})),
            ("wheels", pa.list_(wheel)),
            ("named", pa.map_(pa.string(), wheel)),
        ]
        for topic in "ab":
            log.topic(topic, schema).add(int(start), (2, [(1.5, 0)], {"left": (1.5, 0)}))
"""
LEVEL = {b"unspool.description": b"Of\n\x1b it", b"unspool.constants": b'{"WARN":2,"DEBUG":1}'}
SPEED = {b"unspool.unit": b"m/s"}


@pytest.fixture
def files(host):
    host.plugin(DECODER)
    return [host.file("0.toy", b"0"), host.file("1.toy", b"1 m/s"), host.file("2.toy", b"2 km/h")]


def arrow(host, *arguments):
    host.run(*arguments, "-o", "out.arrow")
    return pa.ipc.open_file(pa.py_buffer((host.folder / "out.arrow").read_bytes())).read_all()


def check(fields):
    assert fields.field("level").metadata == LEVEL
    assert fields.field("wheels").type.value_type.field("speed").metadata == SPEED
    assert fields.field("named").type.item_type.field("speed").metadata == SPEED


def test_schema_shows_them(host, files):
    text, _ = host.run("schema", files[1], "-t", "a")
    assert "level: uint8 {WARN=2, DEBUG=1}  # Of " in text and "speed: float32 [m/s]" in text and "\x1b" not in text
    level = json.loads(host.run("schema", files[1], "-t", "a", "--json")[0])["fields"][0]
    assert list(level["constants"].items()) == [("WARN", 2), ("DEBUG", 1)]


@pytest.mark.parametrize("mode", ["strict", "union"])
def test_files_that_differ_in_them_read_together(host, files, mode):
    query = [*files, "-t", "a", "--schema-mode", mode]
    table = arrow(host, "read", *query, "--with", "other=b", "--order", "time")
    assert table.num_rows == 3
    check(table.schema)
    check(table.schema.field("other").type)

    plan = json.loads(host.run("plan", *query)[0])
    plan["partitions"] = plan["partitions"][2:]
    check(arrow(host, "exec", host.file("plan.json", json.dumps(plan).encode())).schema)


def test_they_survive_projection_and_parquet(host, files):
    host.run("read", files[1], "-t", "a", "-o", "out.parquet")
    assert pq.read_schema(host.folder / "out.parquet").field("level").metadata == LEVEL
    check(arrow(host, "read", "out.parquet").schema)
    narrow = arrow(host, "read", "out.parquet", "--fields", "wheels.speed", "--where", "level = 2").schema
    assert narrow.field("wheels").type.value_type.field("speed").metadata == SPEED


def test_sync_and_follow_keep_them(host, files):
    host.run("sync", files[1], "-t", "a", "-o", "lake")
    check(arrow(host, "read", "lake").schema)
    host.run("follow", *files[1:], "-t", "a", "--once", "--checkpoint", "state", "-o", "followed")
    table = arrow(host, "read", "followed")
    assert table.num_rows == 2
    check(table.schema)
