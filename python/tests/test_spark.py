"""The data source, on a cluster of two executor processes."""

import datetime as dt
import decimal
import os
import shutil
import subprocess
import sys
import textwrap

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import unspool
import unspool.spark
from mcap_ros2.writer import Writer
from pyspark import TaskContext
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

START = 1_700_000_000 * 10**9
PUSHDOWN = "spark.sql.python.filterPushdown.enabled"

pytestmark = [
    pytest.mark.skipif(not (shutil.which("java") or "JAVA_HOME" in os.environ), reason="Spark needs Java 17 or later"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]


@pytest.fixture(scope="module")
def spark(tmp_path_factory, unspool_binary):
    folder = tmp_path_factory.mktemp("spark")
    # The JIT's last tier costs more than it saves in so short a run.
    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.cores.max": "2",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": quick,
        "spark.executor.extraJavaOptions": quick,
        "spark.executor.memory": "512m",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.task.maxFailures": "2",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        # A Python plugin's first line asks for python3.
        patch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
        unspool.spark.register(session)
        yield session
        session.stop()


def load(spark, path, **options):
    return spark.read.format("unspool").options(**options).load(path)


def host_rows(*arguments, **keywords):
    return unspool.read(*arguments, **keywords).read_all().to_pylist()


def test_a_large_file_is_cut_and_read_on_both_executors(spark, drive):
    frame = load(spark, str(drive), topic="/imu", slice="4KiB")
    executor = sql.java_method(sql.lit("java.lang.System"), sql.lit("getProperty"), sql.lit("sun.java.command"))
    table = frame.select("*", sql.spark_partition_id().alias("task"), executor.alias("executor")).toArrow()
    assert table.drop_columns(["task", "executor"]).to_pylist() == host_rows(drive, "/imu")
    assert len(table["task"].unique()) > 2
    assert len(table["executor"].unique()) == 2


def test_small_files_are_packed_and_selected_from(spark, drive, tmp_path):
    for robot in range(4):
        (tmp_path / f"robot={robot}").mkdir()
        shutil.copy(drive, tmp_path / f"robot={robot}")
    folders = [str(folder) for folder in sorted(tmp_path.iterdir())]
    selection = {"fields": "twist.twist,robot", "where": "robot != 1", "start": "+1s", "meta": "_file"}
    frame = load(spark, folders, topic="/odom", timeOffset=5, **selection)
    table = frame.select("*", sql.spark_partition_id().alias("task")).toArrow()
    assert table.drop_columns("task").to_pylist() == host_rows(folders, "/odom", time_offset=5, **selection)
    assert (table["task"].unique().to_pylist(), table["robot"].unique().to_pylist()) == ([0], [0, 2, 3])


def test_joins_and_an_order_hold_across_tasks(spark, drive):
    options = {"fields": "", "order": "time", "tolerance": "120ms"}
    joins = {"with": "Scan=/scan:range_max", "with.odom": "/odom:twist.twist.linear"}
    frame = load(spark, str(drive), topic="/imu", slice="4KiB", **options, **joins)
    table = frame.select("*", sql.spark_partition_id().alias("task")).toArrow()
    want = host_rows(drive, "/imu", with_=["Scan=/scan:range_max", "odom=/odom:twist.twist.linear"], **options)
    assert table.drop_columns("task").to_pylist() == want
    assert len(table["task"].unique()) > 2


def test_each_operator(spark, drive, operator):
    settings, want = operator
    assert load(spark, str(drive), slice="16KiB", **settings).toArrow().to_pylist() == want


def test_a_list_in_a_list_is_exploded_by_two_options(spark, tmp_path):
    pq.write_table(pa.table({"time_ns": [START], "a": [[[1, 2], [3]]]}), tmp_path / "a.parquet")
    frame = load(spark, str(tmp_path), **{"explode": "a", "explode.2": "a"})
    assert frame.toArrow()["a"].to_pylist() == [1, 2, 3]


def test_a_lake_of_a_csv_with_dates_is_read_with_timestamps_in_us(spark, unspool_binary, tmp_path):
    logs, lake = tmp_path / "logs", tmp_path / "lake"
    logs.mkdir()
    (logs / "trips.csv").write_text("time,due,km\n2024-05-01T02:03:04.123456789Z,2024-05-02 00:00:00,7\n")
    subprocess.run([unspool_binary, "sync", logs, "-o", lake, "--timestamps", "us"], check=True)
    (written,) = lake.glob("*/**/*.parquet")
    time, due = dt.datetime(2024, 5, 1, 2, 3, 4, 123456, dt.UTC), dt.datetime(2024, 5, 2, tzinfo=dt.UTC)
    for frame in spark.read.parquet(str(written.parent)), load(spark, str(logs), timestamps="us"):
        (row,) = frame.toArrow().to_pylist()
        assert (row["_index"], row["time"], row["due"].replace(tzinfo=dt.UTC), row["km"]) == (time, time, due, 7)


def test_types_lose_nothing(spark, tmp_path):
    def pair(value, kind):
        return pa.array([value, None], kind)

    wide, day = decimal.Decimal(10**45 + 1), dt.datetime(2024, 5, 1, 2, 3, 4, 5000)
    nested = pa.list_(pa.struct([("n", pa.uint64()), ("at", pa.timestamp("ns")), ("xs", pa.list_(pa.uint16(), 2))]))
    # Each is what is stored, then Spark's type and value.
    cases = {
        "u8": (pair(255, pa.uint8()), "smallint", 255),
        "u32": (pair(2**32 - 1, pa.uint32()), "bigint", 2**32 - 1),
        "u64": (pair(2**64 - 1, pa.uint64()), "decimal(20,0)", 2**64 - 1),
        "half": (pair(1.5, pa.float32()).cast(pa.float16()), "float", 1.5),
        "wide": (pair(wide, pa.decimal256(50, 0)), "string", str(wide)),
        "ns": (pair(START + 1, pa.timestamp("ns", "UTC")), "bigint", START + 1),
        "ms": (pair(day, pa.timestamp("ms", "UTC")), "timestamp", day.replace(tzinfo=dt.UTC)),
        "naive": (pair(day, pa.timestamp("us")), "timestamp_ntz", day),
        "date": (pair(day.date(), pa.date32()), "date", day.date()),
        "clock": (pair(1001, pa.time32("ms")), "bigint", 1001 * 10**6),
        "span": (pair(2, pa.duration("s")), "interval day to second", dt.timedelta(seconds=2)),
        "span_ns": (pair(1, pa.duration("ns")), "bigint", 1),
        "id": (pair(b"ab", pa.binary(2)), "binary", b"ab"),
        "nothing": (pa.nulls(2), "void", None),
        "map": (pair([(1, 2)], pa.map_(pa.uint8(), pa.uint32())), "map<smallint,bigint>", [(1, 2)]),
        "nested": (
            pair([{"n": 2**63, "at": 1, "xs": [65535, 0]}, None], nested),
            "array<struct<n:decimal(20,0),at:bigint,xs:array<int>>>",
            [{"n": 2**63, "at": 1, "xs": [65535, 0]}, None],
        ),
    }
    pq.write_table(pa.table({name: case[0] for name, case in cases.items()}), tmp_path / "types.parquet")
    frame = load(spark, str(tmp_path / "types.parquet"), time="row")
    assert dict(frame.dtypes) == {"_row": "bigint", "_index": "bigint"} | {n: case[1] for n, case in cases.items()}
    assert frame.drop("_row", "_index").toArrow().to_pylist() == [
        {name: case[2] for name, case in cases.items()},
        dict.fromkeys(cases),
    ]


def test_a_task_that_fails_after_some_rows_is_retried(spark, drive, tmp_path):
    def fail_once(batches):
        task = TaskContext.get()
        for batch in batches:
            yield batch
            if (task.partitionId(), task.attemptNumber()) == (1, 0):
                (tmp_path / "failed").touch()
                raise RuntimeError("the first attempt fails")

    frame = load(spark, str(drive), topic="/imu", fields="header", slice="16KiB")
    assert frame.mapInArrow(fail_once, frame.schema).toArrow().to_pylist() == host_rows(drive, "/imu", fields="header")
    assert (tmp_path / "failed").exists()


def test_a_shipped_plugin_runs_on_executors_and_its_crash_is_retried(spark, repository, tmp_path):
    source, real = repository / "examples/plugins/framed", tmp_path / "real"
    build = ["go", "build", "-o", real / "unspool-decoder-framed"]
    subprocess.run(build, cwd=source, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
    # Only the driver's copy is in a folder named userFiles. The first start on an executor crashes.
    (plugin := tmp_path / "unspool-decoder-framed").write_text(f"""#!/bin/sh
        case $0 in */userFiles-*) ;; *) mkdir '{tmp_path}/crashed' 2>/dev/null && exit 1 ;; esac
        exec '{real}/unspool-decoder-framed'
    """)
    spark.sparkContext.addFile(str(plugin))
    log = str(source / "testdata/drive.framed")
    expected = host_rows(log, "/odom", plugin_dir=real)
    assert expected
    assert load(spark, log, topic="/odom", plugin_dir=".").toArrow().to_pylist() == expected
    assert (tmp_path / "crashed").exists()


def test_a_shipped_python_plugin_runs_on_executors(spark, tmp_path):
    (tmp_path / "tally_parser.py").write_text("def parse(path): return map(int, open(path))")
    (tmp_path / "unspool-decoder-tally").write_text(
        textwrap.dedent("""\
        #!/usr/bin/env python3
        import tally_parser
        from unspool import plugin

        def read(log):
            for n in tally_parser.parse(log.source.path()):
                log.topic("t").add(n, {"on_driver": "/userFiles-" in __file__})

        plugin.serve(plugin.Records(plugin.Format("tally", "1", extensions=[".tally"]), read))
        """)
    )
    for name in ["tally_parser.py", "unspool-decoder-tally"]:
        spark.sparkContext.addFile(str(tmp_path / name))
    for name, text in {"a.tally": "1\n2\n", "b.tally": "3\n"}.items():
        (tmp_path / name).write_text(text)
    frame = load(spark, str(tmp_path / "*.tally"), plugin_dir=".", slice="1")
    rows = frame.select("_index", "on_driver", sql.spark_partition_id()).collect()
    assert list(map(tuple, rows)) == [(1, False, 0), (2, False, 0), (3, False, 1)]


def test_a_task_refuses_a_file_that_was_replaced_after_planning(spark, tmp_path):
    (path := tmp_path / "t.csv").write_text("time_ns,n\n1,1\n")
    frame = load(spark, str(path))
    assert frame.collect()[0]["n"] == 1
    path.write_text("time_ns,n\n1,2\n")
    with pytest.raises(Exception, match="source-changed"):
        frame.collect()
    assert load(spark, str(path)).collect()[0]["n"] == 2


def test_empty_messages_and_decoder_options(spark, tmp_path):
    with Writer(path := str(tmp_path / "a.mcap")) as writer:
        schema = writer.register_msgdef("t/Ping", f"t/Empty e\nuint8[2] id\n{'=' * 80}\nMSG: t/Empty\n")
        writer.write_message("/ping", schema, {"e": {}, "id": [1, 255]}, log_time=1)
    assert load(spark, path).toArrow().to_pylist() == [{"_row": 0, "_index": 1, "e": {}, "id": [1, 255]}]
    assert load(spark, path, **{"option.raw": True}).columns == ["_row", "_index", "data"]


def test_filters_are_right_with_and_without_pushdown(spark, drive):
    try:
        for enabled in ["true", "false"]:
            spark.conf.set(PUSHDOWN, enabled)
            frame = load(spark, str(drive), topic="/imu", fields="")
            # The second query would lose rows to a filter that the first had pushed.
            assert (len(frame.filter("_row >= 490").collect()), len(frame.collect())) == (10, 500)
    finally:
        spark.conf.unset(PUSHDOWN)


def test_errors_keep_their_kind(spark, drive):
    with pytest.raises(Exception, match="topic-not-in-file"):
        load(spark, str(drive), topic="/nope")
    with pytest.raises(Exception, match="invalid-request: there is no option 'feilds'"):
        load(spark, str(drive), feilds="a")
    with pytest.raises(Exception, match="partition-schema-mismatch: _index is int in the DataFrame and bigint"):
        spark.read.format("unspool").schema("_index int").load(str(drive), topic="/imu").collect()
