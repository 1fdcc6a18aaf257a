import datetime as dt
import json
import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import unspool

START = 1_700_000_000 * 10**9


def column(name, *arguments, **keywords):
    return unspool.read(*arguments, **keywords).read_all()[name].to_pylist()


def test_rows_are_the_command_lines(drive, unspool_binary):
    flags = ["--topic=/odom", "--fields=twist.twist,header", "--start=+1s", "--where=twist.twist.linear.x > 1"]
    expected = pa.ipc.open_stream(subprocess.check_output([unspool_binary, "read", drive, "--to=arrow", *flags]))
    reader = unspool.read(drive, "/odom", fields=["twist.twist", "header"], start="+1s", where=flags[-1][8:])
    assert isinstance(reader, pa.RecordBatchReader)
    table = reader.read_all()
    assert table.num_rows > 0
    assert table.equals(expected.read_all(), check_metadata=True)


def test_topics_and_schema(drive):
    imu = next(topic for topic in unspool.topics(drive) if topic.name == "/imu")
    assert (imu.type, imu.rows, imu.files, imu.error) == ("sensor_msgs/msg/Imu", 500, 1, None)
    assert imu.start <= START < imu.end
    assert unspool.schema(drive, "/imu") == unspool.read(drive, "/imu").read_all().schema
    assert unspool.schema(drive, "/imu", fields="header", meta=["_file"]).names == ["_row", "_index", "header", "_file"]


def test_sources(drive, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ["-x.mcap", "a é,'.mcap"]:
        shutil.copy(drive, name)
    for one in ["-x.mcap", Path("-x.mcap"), b"-x.mcap", "~/-x.mcap", "a é,'.mcap", ["-x.mcap"]]:
        assert len(column("_row", one, "/imu")) == 500
    for both in [".", "*.mcap", tmp_path.glob("*.mcap"), np.array(["-x.mcap", "a é,'.mcap"])]:
        assert len(column("_row", both, "/imu")) == 1000
    with pytest.raises(unspool.UnspoolError, match="invalid-request"):
        unspool.read([])


@pytest.mark.parametrize(
    ("time", "nanos"),
    [
        (START + 1, 1),
        (np.int64(START + 1), 1),
        (pa.scalar(START + 1), 1),
        (dt.datetime(2023, 11, 14, 22, 13, 20, 1), 1000),
        (dt.datetime(2023, 11, 14, 23, 13, 20, 1, dt.timezone(dt.timedelta(hours=1))), 1000),
        (pd.Timestamp(START + 1), 1),
        (pd.Timestamp(START + 1001, tz="Asia/Tokyo"), 1001),
        (np.datetime64(START + 1, "ns"), 1),
        (np.datetime64("2023-11-14T22", "h"), -800 * 10**9),
        (np.datetime64("2023-11"), -(13 * 86_400 + 80_000) * 10**9),
        (pa.scalar(START + 1, pa.timestamp("ns")), 1),
        (dt.date(2023, 11, 14), -80_000 * 10**9),
        ("2023-11-14T22:13:20.000000001Z", 1),
        (dt.timedelta(seconds=1.5), 15 * 10**8),
        (pd.Timedelta(1001), 1001),
        (np.timedelta64(2, "ms"), 2 * 10**6),
        (np.timedelta64(2, "ns"), 2),
    ],
    ids=repr,
)
def test_times_are_exact(drive, time, nanos, monkeypatch):
    monkeypatch.setenv("TZ", "America/New_York")
    assert unspool.plan(drive, "/imu", start=time)["window"]["start"] == START + nanos


@pytest.mark.parametrize("offset", [-1001, pd.Timedelta(-1001), np.timedelta64(-1001, "ns"), "-1.001us"], ids=repr)
def test_offsets_are_exact(drive, offset):
    assert column("_index", drive, "/imu", time_offset=offset, limit=1) == [START - 1001]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (7, [7]),
        ("1:3,499:", [1, 2, 499]),
        (range(2), [0, 1]),
        (range(0, 5, 2), [0, 2, 4]),
        (range(5, 2), []),
        ([], []),
        ([slice(None, 2), 9, slice(499, None)], [0, 1, 9, 499]),
        (np.arange(0, 80_000, 2), list(range(0, 500, 2))),
    ],
)
def test_rows(drive, rows, expected):
    assert column("_row", drive, "/imu", rows=rows) == expected


@pytest.mark.parametrize(
    ("keywords", "error", "text"),
    [
        ({"feilds": "a"}, TypeError, "did you mean 'fields'"),
        ({"start": 1.7e9}, TypeError, "start: must be integer nanoseconds"),
        ({"start": True}, TypeError, "start"),
        ({"end": pd.NaT}, ValueError, "no time"),
        ({"end": np.datetime64("NaT", "ns")}, ValueError, "no time"),
        ({"start": dt.timedelta(-1)}, ValueError, "negative"),
        ({"end": np.datetime64("9999-01-01")}, unspool.UnspoolError, "invalid-request"),
        ({"rows": [True, False]}, TypeError, "booleans"),
        ({"rows": np.array([True, False])}, TypeError, "rows"),
        ({"rows": slice(-5, None)}, unspool.UnspoolError, "invalid-request"),
        ({"rows": b"1"}, TypeError, "bytes"),
        ({"exclude": b"header"}, TypeError, "bytes"),
        ({"where": ["a"]}, TypeError, "where"),
        ({"where": ""}, unspool.UnspoolError, "empty"),
        ({"where": "x" * 300_000}, unspool.UnspoolError, "too long"),
        ({"options": "raw=true"}, TypeError, "dict"),
    ],
)
def test_wrong_calls(drive, keywords, error, text):
    with pytest.raises(error, match=text):
        unspool.read(drive, "/imu", **keywords)


def test_names_and_options(drive, tmp_path):
    pq.write_table(pa.table({"t": [START], 'a,"b"': [1], "-c": [2], "d": [3]}), path := tmp_path / "odd.parquet")
    assert unspool.schema(path, fields=['a,"b"', "-c"]).names[2:] == ["-c", 'a,"b"']
    assert unspool.schema(path, fields=[]).names == ["_row", "_index"]
    assert unspool.schema(path, fields=None, exclude=["d", "t"]).names[2:] == ["-c", 'a,"b"']
    assert unspool.schema(drive, "/imu", options={"raw": True}, no_cache=True, plugin_timeout=10**11).names[2] == "data"


def test_every_flag_has_a_keyword(unspool_binary):
    from unspool import _flags

    about_output = {"to", "output", "wide", "no-csv-guard", "stats", "log-format", "help", "topic"}
    usage = subprocess.check_output([unspool_binary, "read", "--help"], text=True)
    lines = (line.split() for line in usage.splitlines() if line.lstrip().startswith("-"))
    offered = {next(word for word in words if word.startswith("--"))[2:] for words in lines}
    keywords = {_flags._RENAMED.get(name, name.replace("_", "-")) for name in _flags.Selection.__annotations__}
    assert keywords == offered - about_output


def test_errors_have_details_and_cross_processes(drive):
    with pytest.raises(unspool.UnspoolError) as caught:
        unspool.read(drive, "/imu", fields=["header.nope"])
    for error in [caught.value, pickle.loads(pickle.dumps(caught.value))]:
        assert (error.kind, error.field_path) == ("field-not-in-file", ("header", "nope"))
        assert error.file.endswith("drive.mcap")
        assert str(error) == f"field-not-in-file: {error.message}"


def test_execute(drive, repository, tmp_path, monkeypatch):
    monkeypatch.chdir(drive.parent)
    plan = unspool.plan("drive.mcap", "/imu", fields="orientation", rows=range(10, 20))
    monkeypatch.chdir(tmp_path)
    expected = unspool.read(drive, "/imu", fields="orientation", rows=range(10, 20)).read_all()
    assert unspool.execute(plan).read_all().equals(expected)

    path = repository / "examples/plans/corrected-odom.json"
    expected, plan = unspool.execute(path).read_all(), json.loads(path.read_text())
    objects = {}
    for task in plan["partitions"][0]["scan_tasks"]:
        name = task["object"]["fs_node_id"]
        objects[name] = Path(shutil.copy(path.parent / name, tmp_path)).relative_to(tmp_path)
    schemas = {"odom": [field["path"] for field in plan["projection"]["fields"]]}
    plan |= {"projection": {"all": True}, "schema": {"schema_id": "odom"}, "plan_version": np.int64(1)}
    assert expected.num_rows > 0
    assert unspool.execute(plan, objects=objects, schemas=schemas).read_all().equals(expected)
    with pytest.raises(unspool.UnspoolError, match="invalid-plan"):
        unspool.execute({})


def test_read_pandas(drive):
    frame = unspool.read_pandas(drive, "/imu", fields=["angular_velocity", "header.stamp.sec"])
    assert list(frame) == ["_row", "angular_velocity.x", "angular_velocity.y", "angular_velocity.z", "header.stamp.sec"]
    assert (frame.index.name, str(frame.index.dtype)) == ("_index", "datetime64[ns, UTC]")
    assert frame.index[1] == pd.Timestamp(START + 10**7, tz="UTC")
    assert frame["angular_velocity.z"].tolist() == [v["z"] for v in column("angular_velocity", drive, "/imu")]
    frame.iloc[0, 1] = 0
    again = unspool.read_pandas(drive, "/imu", start=frame.index[3], end=frame.index[4])
    assert again["_row"].tolist() == [3, 4]
    assert unspool.read_pandas(drive, "/imu", limit=0).dtypes.equals(again.dtypes)


def test_read_pandas_loses_nothing(tmp_path):
    big = 2**63 - 1
    columns = {"t": [START + 1, START + 2], "_index": [5, 6], "s": [{"n": big, "ok": True}, None], "s.n": ["a", "b"]}
    pq.write_table(pa.table(columns | {"list": [[big, None], []]}), tmp_path / "t.parquet")
    frame = unspool.read_pandas(tmp_path / "t.parquet", time="t")
    assert (frame.index.name, frame.index.nanosecond.tolist()) == ("_index_", [1, 2])
    assert list(frame) == ["_row", "_index", "list", "s.n", "s.ok", "s.n", "t"]
    assert list(frame["list"].iloc[0]) == [big, None]
    assert [frame.iloc[:, i].tolist() for i in (3, 4, 5)] == [[big, pd.NA], [True, pd.NA], ["a", "b"]]


def test_read_pandas_keeps_the_nanoseconds_of_a_time_of_day(tmp_path):
    kind = pa.time64("ns")
    columns = {"one": pa.array([1001, None], kind), "many": pa.array([[1001], []], pa.list_(kind))}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    frame = unspool.read_pandas(tmp_path / "t.parquet", time="row")
    assert frame["one"].tolist() == [pd.Timedelta(1001), pd.NaT]
    assert list(frame["many"].iloc[0]) == [np.timedelta64(1001, "ns")]
