"""Writes the fixtures with pyarrow. All have the same rows."""

import datetime
import decimal
from pathlib import Path

import pyarrow as pa

HERE = Path(__file__).parent


def batch(n: int) -> pa.RecordBatch:
    words = ["idle", "a text too long for a view", "stop"]
    columns = {
        "t": pa.array([n, n + 1, n + 2], pa.timestamp("us", "UTC")),
        "mode": pa.DictionaryArray.from_arrays(pa.array([n, None, 0], pa.int8()), words[: n + 1]),
        "either": pa.UnionArray.from_dense(
            pa.array([0, 0, 0], pa.int8()), pa.array([0, 1, 2], pa.int32()), [pa.array([1, 2, 3])]
        ),
        "view": pa.array([words[n], None, ""], pa.string_view()),
        "large": pa.array([[n], None, []], pa.large_list(pa.int16())),
        "lists": pa.array([[n, 1], [], None], pa.list_view(pa.int32())),
        "runs": pa.RunEndEncodedArray.from_arrays([2, 3], [n, None]),
        "pose": pa.array([{"x": 0.5, "ok": True}, None, {"x": None, "ok": False}]),
        "xy": pa.array([[1, 2], None, [3, n]], pa.list_(pa.float32(), 2)),
        "map": pa.array([[("a", n)], None, []], pa.map_(pa.string(), pa.uint64())),
        "none": pa.nulls(3),
        "price": pa.array([decimal.Decimal("1.25"), None, None]),
        "day": pa.array([datetime.date(2024, 1, 2), None, None]),
        "bytes": pa.array([b"ab", None, b"cd"], pa.binary(2)),
        "blob": pa.array([b"ab", None, b""], pa.large_binary()),
    }
    return pa.record_batch(columns)


def write(name: str, **options: object) -> None:
    new = pa.ipc.new_stream if name.endswith(".arrows") else pa.ipc.new_file
    with new(HERE / name, batch(0).schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        for n in range(3):
            writer.write_batch(batch(n))


write("deltas.arrow", emit_dictionary_deltas=True)
write("lz4.feather", emit_dictionary_deltas=True, compression="lz4")
write("zstd.arrows", compression="zstd")
