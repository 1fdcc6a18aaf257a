"""--explode, --flat and --timestamps, against plain Python and pyarrow."""

import datetime as dt
import itertools
import random
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import unspool

START = 1_700_000_000_123_456_789
POINT = pa.struct([("x", pa.float32()), ("on", pa.bool_()), ("tags", pa.list_(pa.string()))])
TYPES = {
    "name": pa.list_(pa.string()),
    "box": pa.struct([("id", pa.int16()), ("points", pa.list_(POINT)), ("at", POINT)]),
    "q": pa.list_(pa.int32(), 3),
    "grid": pa.list_(pa.list_(POINT, 2), 2),
    "pairs": pa.map_(pa.string(), pa.int32()),
}


def value(r, kind):
    if r.random() < 0.15:
        return None
    if pa.types.is_struct(kind):
        return {f.name: value(r, f.type) for f in kind}
    if pa.types.is_map(kind):
        return [(f"k{i}", value(r, kind.item_type)) for i in range(r.randrange(3))]
    if pa.types.is_nested(kind):
        return [value(r, kind.value_type) for _ in range(getattr(kind, "list_size", r.randrange(4)))]
    n = r.randrange(100)
    return {pa.string(): str(n), pa.bool_(): n > 50}.get(kind, n)


def write(path, **columns):
    rows = len(next(iter(columns.values())))
    table = pa.table({"time_ns": range(START, START + rows), **columns})
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=37)
    return path


@pytest.fixture
def log(tmp_path):
    r = random.Random(18)
    return write(tmp_path / "a.arrow", **{n: pa.array([value(r, t) for _ in range(200)], t) for n, t in TYPES.items()})


def read(path, **keywords):
    table = unspool.read(path, **keywords).read_all()
    table.validate(full=True)
    return table


def get(row, path):
    for name in path.split("."):
        row = row and row[name]
    return row


def put(row, path, item):
    name, _, rest = path.partition(".")
    return row and {**row, name: put(row[name], rest, item) if rest else item}


def exploded(rows, paths, counter):
    for row in rows:
        for i, items in enumerate(itertools.zip_longest(*(get(row, path) or [] for path in paths))):
            out = {**row, counter: i}
            for path, item in zip(paths, items, strict=True):
                out = put(out, path, {"key": item[0], "value": item[1]} if isinstance(item, tuple) else item)
            yield out


@pytest.mark.parametrize(
    "steps", [[["name"]], [["name", "q", "box.points", "pairs"]], [["box.points"], ["box.points.tags"]], [["grid"]] * 2]
)
def test_explode(log, steps):
    want = read(log, rows="5:").to_pylist()
    for depth, paths in enumerate(steps):
        want = list(exploded(want, paths, "_item" + "_" * depth))
    got = read(log, rows="5:", explode=steps)
    assert got.to_pylist() == want
    assert got.column_names[:3] == ["_row", "_index", "_item"]


@pytest.mark.parametrize(
    ("name", "cause"), [("box.points.tags", "put --explode box.points before"), ("box", "struct"), ("nmae", "name")]
)
def test_explode_refuses(log, name, cause):
    with pytest.raises(unspool.UnspoolError, match=cause):
        read(log, explode=name)


def leaves(name, kind, item):
    if pa.types.is_struct(kind):
        for f in kind:
            yield from leaves(f"{name}.{f.name}", f.type, item and item[f.name])
    elif pa.types.is_fixed_size_list(kind):
        for i in range(kind.list_size):
            yield from leaves(f"{name}[{i}]", kind.value_type, item and item[i])
    else:
        yield name, item


def test_flat(log):
    plain = read(log, rows="5:")
    want = [[leaf for f in plain.schema for leaf in leaves(f.name, f.type, row[f.name])] for row in plain.to_pylist()]
    assert [list(row.items()) for row in read(log, rows="5:", flat=True).to_pylist()] == want


def test_flat_columns_keep_annotations_and_never_collide(tmp_path):
    inner = pa.struct([pa.field("x", pa.int64()), pa.field("y", pa.int64(), metadata={"unspool.unit": "cm"})])
    fields = [("time_ns", pa.int64()), pa.field("v", inner, metadata={"unspool.unit": "m"}), ("v.x", pa.int64())]
    table = pa.table([[START], [{"x": 1, "y": 2}], [3]], schema=pa.schema(fields))
    pq.write_table(table, tmp_path / "a.parquet")
    got = read(tmp_path / "a.parquet", flat=True).select([3, 4, 5])
    assert got.to_pylist() == [{"v.x_": 1, "v.y": 2, "v.x": 3}]
    assert [(f.metadata or {}).get(b"unspool.unit") for f in got.schema] == [b"m", b"cm", None]


def test_timestamps_at_any_depth(tmp_path):
    nanos = pa.array([[-1, None], [1999]], pa.list_(pa.timestamp("ns", "UTC")))
    path = write(tmp_path / "a.arrow", many=nanos, far=pa.array([None, 10**11], pa.timestamp("s")))
    got = read(path, time="time_ns", timestamps="us")
    assert got["_index"].to_pylist() == [dt.datetime(2023, 11, 14, 22, 13, 20, 123456, dt.UTC)] * 2
    assert got["many"].cast(pa.list_(pa.int64())).to_pylist() == [[-1, None], [1]]
    assert got["far"].equals(pa.chunked_array([[None, 10**17]], pa.timestamp("us")))
    with pytest.raises(unspool.UnspoolError, match=r"far .* use us"):
        read(path, time="time_ns", timestamps="ns")


@pytest.mark.parametrize("flat", [False, True])
def test_the_times_of_joins_and_metadata_are_timestamps(drive, flat):
    keywords = {"topic": "/imu", "fields": "", "with_": "o=/odom:", "meta": "_log_time", "flat": flat}
    got, plain = read(drive, timestamps="ns", **keywords).flatten(), read(drive, **keywords).flatten()
    for name in ["_index", "_log_time", "o._index"]:
        assert got[name].equals(plain[name].cast(pa.timestamp("ns", "UTC")))


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "csv", "jsonl"])
@pytest.mark.parametrize("unit", ["ns", "us"])
def test_an_output_reads_back_with_its_clock(unspool_binary, tmp_path, suffix, unit):
    path, out = write(tmp_path / "a.arrow", xs=[[1, 2], [3]]), tmp_path / f"out.{suffix}"
    subprocess.run([unspool_binary, "read", path, "--explode=xs", f"--timestamps={unit}", "-o", out], check=True)
    times = [t if unit == "ns" else t // 1000 * 1000 for t in [START, START, START + 1]]
    got = read(out, start=times[0], end=times[-1])
    assert got.column_names == ["_row", "_index", "_item", "time_ns", "xs"]
    assert got["_index"].to_pylist() == times
    if suffix == "csv":
        assert "0,2023-11-14T22:13:20.123456" + ("789Z" if unit == "ns" else "Z") in out.read_text()


def test_selected_times_are_timestamps(drive):
    keywords = {"topic": "/imu", "with_": "o=/odom:", "meta": "_log_time"}
    times = ["o._index", "_index as own", "_log_time as logged"]
    got = read(drive, select=[*times, "_index - o._index as age"], timestamps="ns", **keywords)
    assert got.schema.types[2:] == [pa.timestamp("ns", "UTC")] * 3 + [pa.int64()]
    assert got["own"].equals(got["_index"])


def test_copies_of_the_row_and_its_time_read_back(unspool_binary, drive, tmp_path):
    out = tmp_path / "out.parquet"
    subprocess.run([unspool_binary, "read", drive, "-t/imu", "--select=_index as t, _row as r", "-o", out], check=True)
    got = read(out)
    assert (got["t"], got["r"]) == (got["_index"], got["_row"])
