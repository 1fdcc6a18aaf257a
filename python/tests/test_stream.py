"""A read's life: it is complete or it raises, and it leaves no process behind."""

import gc
import os
import signal
import socket
import subprocess
import sys
import textwrap
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pandas as pd
import polars as pl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import unspool

ROWS = 1_000_000
START = 1_700_000_000 * 10**9

CONSUMERS = {
    "read_all": lambda reader: reader.read_all().num_rows,
    "loop": lambda reader: sum(map(len, reader)),
    "pandas": lambda reader: len(reader.read_pandas()),
    "C stream": lambda reader: pa.RecordBatchReader.from_stream(reader).read_all().num_rows,
    "pandas from_arrow": lambda reader: len(pd.DataFrame.from_arrow(reader)),
    "Polars": lambda reader: pl.DataFrame(reader).height,
    "DuckDB": lambda reader: duckdb.connect().from_arrow(reader).count("v").fetchall()[0][0],
}
consumers = pytest.mark.parametrize("consume", CONSUMERS.values(), ids=CONSUMERS)


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """Far more than a socket holds, so the host is still running when the first batch arrives."""
    path = tmp_path_factory.mktemp("long") / "a.parquet"
    pq.write_table(pa.table({"t": pa.array(range(START, START + ROWS)), "v": pa.repeat(1.5, ROWS)}), path)
    return path


@pytest.fixture
def fails_late(long):
    plan = unspool.plan(long)
    missing = {"object": {"fs_node_id": "gone.parquet"}, "format": "parquet"}
    plan["partitions"].append(plan["partitions"][0] | {"scan_tasks": [missing]})
    return plan


@pytest.fixture
def cut(drive, tmp_path):
    (path := tmp_path / "cut.mcap").write_bytes(drive.read_bytes()[: drive.stat().st_size // 2])
    return path


def processes(parent=None):
    """The hosts and plugins under a process."""
    return [p for p in psutil.Process(parent).children(recursive=True) if p.name().startswith(("unspool", "exe"))]


def assert_ended(started):
    assert len(started) >= 2
    assert psutil.wait_procs(started, timeout=20)[1] == []


@consumers
def test_consumers_get_every_row(long, consume):
    assert consume(unspool.read(long)) == ROWS


@consumers
def test_a_late_failure_is_never_a_short_table(fails_late, consume):
    with ThreadPoolExecutor(1) as elsewhere, pytest.raises(BaseException, match=r"source-not-found: .*gone\.parquet"):
        elsewhere.submit(consume, unspool.execute(fails_late)).result()


def test_a_failure_comes_after_the_rows_before_it_and_stays(fails_late):
    reader, rows = unspool.execute(fails_late), 0
    with pytest.raises(unspool.UnspoolError) as caught:
        for batch in reader:
            rows += len(batch)
    assert (rows, caught.value.kind) == (ROWS, "source-not-found")
    with pytest.raises(unspool.UnspoolError, match="source-not-found"):
        reader.read_all()


@consumers
def test_a_killed_host_is_a_failure(long, consume):
    reader = unspool.read(long)
    processes()[0].kill()
    with pytest.raises(BaseException, match=r"host-failed: .*signal 9"):
        consume(reader)


@consumers
def test_only_the_exit_status_proves_completeness(long, consume, unspool_binary, tmp_path, monkeypatch):
    (wrapper := tmp_path / "host").write_text(f'#!/bin/sh\n"{unspool_binary}" "$@"\necho panic: late >&2\nexit 3\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("UNSPOOL_BINARY", str(wrapper))
    with pytest.raises(BaseException, match=r"host-failed: .*status 3\spanic: late"):
        consume(unspool.read(long, limit=5))


def test_a_default_socket_timeout_does_not_apply(long):
    socket.setdefaulttimeout(0.001)
    try:
        assert unspool.read(long).read_all().num_rows == ROWS
    finally:
        socket.setdefaulttimeout(None)


def test_a_missing_host(monkeypatch, tmp_path):
    monkeypatch.setenv("UNSPOOL_BINARY", str(tmp_path / "nope"))
    with pytest.raises(unspool.UnspoolError, match=r"host-failed: .*nope cannot be started"):
        unspool.topics(".")


def test_closing_ends_the_host(long):
    with unspool.read(long) as reader:
        batch, started = reader.read_next_batch(), processes()
    assert_ended(started)
    assert batch["t"][0].as_py() == START
    with pytest.raises(unspool.UnspoolError, match="canceled"):
        reader.read_all()


def test_the_host_lives_as_long_as_anything_reads_it(long):
    gc.disable()
    try:
        imported = pa.RecordBatchReader.from_stream(unspool.read(long))
        started = processes()
        assert len(imported.read_next_batch()) + len(imported.read_next_batch()) > 0
        del imported
        assert_ended(started)
    finally:
        gc.enable()


def test_closing_wakes_a_thread_that_waits(long):
    reader, reading = unspool.read(long), threading.Event()
    started = processes()
    started[0].suspend()
    with ThreadPoolExecutor(1) as elsewhere:
        result = elsewhere.submit(lambda: (reading.set(), reader.read_all()))
        reading.wait()
        threading.Timer(0.2, started[0].resume).start()
        reader.close()
        assert result.exception().kind == "canceled"
    assert_ended(started)


@pytest.mark.parametrize("interrupt", [os.kill, os.killpg], ids=["Python alone", "as a terminal does"])
def test_ctrl_c_ends_the_host(long, interrupt):
    code = """if True:
        import signal, sys, unspool
        signal.signal(signal.SIGINT, signal.default_int_handler)
        plan = unspool.plan(sys.argv[1])
        reader = unspool.execute(plan | {"partitions": plan["partitions"] * 5000})
        try:
            print(flush=True)
            sum(map(len, reader))
        except KeyboardInterrupt:
            print("interrupted", flush=True)
            sys.stdin.read()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, long], **pipes, start_new_session=True) as python:
        python.stdout.readline()
        started = processes(python.pid)
        # Stopped, the host leaves Python waiting inside a read, where it spends nearly all of its time.
        started[0].suspend()
        threading.Event().wait(0.5)
        interrupt(python.pid, signal.SIGINT)
        started[0].resume()
        assert python.stdout.readline() == b"interrupted\n"
        assert_ended(started)


@pytest.mark.parametrize(
    "code",
    [
        "reader.read_next_batch()",
        "import duckdb; duckdb.sql('select * from reader limit 1').fetchall()",
        "if os.fork() == 0: sys.exit()\nos.wait(); assert reader.read_all().num_rows == 1_000_000",
    ],
    ids=["open reader", "DuckDB stopped early", "fork"],
)
def test_python_exits_cleanly(long, code):
    run_python(f"reader = unspool.read(sys.argv[1])\n{code}", long)


def run_python(code, *arguments):
    code = "import gc, os, subprocess, sys, threading, unspool\n" + textwrap.dedent(code)
    done = subprocess.run([sys.executable, "-W", "ignore", "-c", code, *arguments], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


@pytest.mark.parametrize(
    ("in_child", "raises"),
    [
        ("reader.read_next_batch()", True),
        ("import pyarrow; pyarrow.RecordBatchReader.from_stream(reader).read_all()", True),
        ("reader.close()", False),
        ("del reader; gc.collect()", False),
        ("assert unspool.read(sys.argv[1], limit=3).read_all().num_rows == 3", False),
    ],
)
def test_a_forked_child_leaves_the_read_whole(long, in_child, raises):
    code = f"""
        reader = unspool.read(sys.argv[1])
        rows = len(reader.read_next_batch())
        if os.fork() == 0:
            try:
                {in_child}
            except Exception as error:
                print(error)
            sys.exit()
        assert os.wait()[1] == 0
        assert rows + reader.read_all().num_rows == {ROWS}
    """
    printed = run_python(code, long)
    assert "invalid-request: a reader cannot be used in a forked child" in printed if raises else printed == ""


def test_a_fork_while_the_host_starts_does_not_hang_the_read(long):
    code = """
        until_exit, held = os.pipe()
        def fork():
            if os.fork() == 0:
                os.close(held)
                os.read(until_exit, 1)
                os._exit(0)
        forker, popen = threading.Thread(target=fork), subprocess.Popen
        def fork_and_popen(*args, **keywords):
            forker.start()
            forker.join(0.5)
            return popen(*args, **keywords)
        subprocess.Popen = fork_and_popen
        print(unspool.read(sys.argv[1], limit=3).read_all().num_rows)
        forker.join()
    """
    assert run_python(code, long) == "3\n"


def test_a_child_that_exits_leaves_the_files_of_a_plan(long):
    code = """
        plan, popen = unspool.plan(sys.argv[1], limit=3), subprocess.Popen
        def exit_in_child_and_popen(*args, **keywords):
            if os.fork() == 0:
                __import__("atexit")._run_exitfuncs()
                os._exit(0)
            os.wait()
            return popen(*args, **keywords)
        subprocess.Popen = exit_in_child_and_popen
        print(unspool.execute(plan, objects={}).read_all().num_rows)
    """
    assert run_python(code, long) == "3\n"


def test_warnings_point_at_the_caller(cut):
    with pytest.warns(unspool.UnspoolWarning) as caught:
        assert 0 < len(unspool.read_pandas(cut, "/imu")) < 500
    assert [(w.message.kind, w.filename) for w in caught] == [("truncated-file", __file__)]
    assert caught[0].message.offset > 0


def test_a_warning_can_be_made_an_error(cut):
    with warnings.catch_warnings(action="error"), pytest.raises(unspool.UnspoolWarning, match="truncated-file"):
        unspool.read(cut, "/imu").read_all()
    assert processes() == []


def test_more_warnings_than_a_pipe_holds(long):
    plan = unspool.plan(long, rows=0)
    [real] = plan["partitions"]
    empty = [real | {"topic_part_id": f"{n:0200}", "scan_tasks": []} for n in range(1000)]
    with pytest.warns(unspool.UnspoolWarning, match="empty-partition") as caught:
        assert unspool.execute(plan | {"partitions": [*empty, real]}).read_all().num_rows == 1
    assert len(caught) == 1000
