"""`unspool.connect`, against `unspool.read`."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import warnings

import psutil
import pytest
import unspool

SELECTIONS = [
    {},
    {"fields": []},
    {"fields": ["angular_velocity.x", "header"], "start": "+1s", "limit": 3, "flat": True},
    {"select": ["angular_velocity.x as x, 1 as one", "angular_velocity.y as y"], "rows": [1, range(5, 9)]},
    {"with_": {"b": ("/imu", ["header"]), "a": "/imu"}, "where": "angular_velocity.z > 0"},
    {"explode": [["orientation_covariance", "angular_velocity_covariance"], ["linear_acceleration_covariance"]]},
]
LATE = {"options": {"types": "x:int64"}}


@pytest.fixture(scope="module")
def root(tmp_path_factory, drive):
    folder = tmp_path_factory.mktemp("root")
    shutil.copy(drive, folder)
    (folder / "cut.mcap").write_bytes(drive.read_bytes()[:-100])
    # The bad line comes long after the first rows have been sent.
    lines = "".join(f"{n},{n}\n" for n in range(1_000_000))
    (folder / "late.csv").write_text(f"time_ns,x\n{lines}1000000,never\n")
    return folder


@pytest.fixture(scope="module")
def private(root):
    with unspool.connect(root) as client:
        yield client


@pytest.fixture(scope="module")
def urls(unspool_binary, root):
    command = [unspool_binary, "serve", "--root", root, "--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0"]
    environment = os.environ | {"UNSPOOL_TOKEN": "sesame"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        yield [server.stdout.readline().split()[-1] for _ in range(2)]
        server.terminate()


@pytest.fixture(params=["private", "flight"])
def client(request, private, urls):
    return private if request.param == "private" else unspool.connect(urls[0], token="sesame")


@pytest.mark.parametrize("selection", SELECTIONS)
def test_rows_are_those_of_read(client, drive, selection):
    expected = unspool.read(drive, "/imu", **selection).read_all()
    assert client.read("drive.mcap", "/imu", **selection).read_all().equals(expected)
    assert client.schema("drive.mcap", "/imu", **selection) == expected.schema


def test_topics(client, drive):
    assert client.topics("drive.mcap") == unspool.topics(drive)


def faults(reader, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            reader.read(*arguments).read_all()
            found = []
        except unspool.UnspoolError as error:
            found = [error]
    found += [each.message for each in caught]
    return [(type(f), f.kind, f.message, f.offset, f.row_number) for f in found]


@pytest.mark.parametrize("arguments", [("drive.mcap", "/none"), ("cut.mcap", "/imu")])
def test_errors_and_warnings_are_those_of_read(client, root, monkeypatch, arguments):
    monkeypatch.chdir(root)
    assert faults(client, *arguments) == faults(unspool, *arguments) != []


def test_an_error_in_mid_stream_keeps_its_cause(client, root, monkeypatch):
    monkeypatch.chdir(root)
    with pytest.raises(unspool.UnspoolError) as expected:
        unspool.read("late.csv", **LATE).read_all()
    reader = client.read("late.csv", **LATE)
    assert reader.read_next_batch().num_rows
    for _ in range(2):
        with pytest.raises(unspool.UnspoolError) as raised:
            reader.read_all()
        assert vars(raised.value) == vars(expected.value)


def test_a_reader_keeps_its_server(root):
    reader = unspool.connect(root).read("late.csv", limit=900_000, **LATE)
    assert reader.read_all().num_rows == 900_000


def test_a_read_fails_if_its_server_ends(root):
    with unspool.connect(root) as client:
        reader = client.read("late.csv", limit=900_000, **LATE)
    with pytest.raises(unspool.UnspoolError, match=r"host-failed|canceled"):
        reader.read_all()


def test_a_closed_reader_raises(client):
    reader = client.read("late.csv", **LATE)
    reader.close()
    with pytest.raises(unspool.UnspoolError, match="canceled"):
        reader.read_all()


def test_refusals(private, urls, tmp_path):
    for url in urls:
        with pytest.raises(unspool.UnspoolError, match="unauthenticated"):
            unspool.connect(url).topics()
    with pytest.raises(unspool.UnspoolError, match="unauthenticated"):
        unspool.connect(private._url).topics()
    with pytest.raises(unspool.UnspoolError, match="none"):
        unspool.connect(tmp_path / "none")
    with pytest.raises(TypeError, match="give it to `connect`"):
        private.read("drive.mcap", "/imu", workers=1)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers(private, drive, method):
    expected = private.schema("drive.mcap", "/imu")
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.starmap_async(private.schema, [("drive.mcap", "/imu")] * 2).get(60) == [expected] * 2
    assert private.schema("drive.mcap", "/imu") == expected


KILLED = """
import os, sys, unspool
client = unspool.connect(sys.argv[1])
if os.fork() == 0:
    print(client.read("drive.mcap", "/imu", limit=1).read_all().num_rows, client._token, flush=True)
sys.stdin.read()
"""


def test_the_server_ends_with_a_killed_process_whose_child_lives(root):
    command = [sys.executable, "-c", KILLED, root]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as python:
        rows, token = python.stdout.readline().split()
        (server,) = (p for p in psutil.Process(python.pid).children() if "serve" in p.cmdline())
        assert rows == "1"
        assert token not in " ".join(server.cmdline())
        python.kill()
        for _ in range(200):
            if not psutil.wait_procs([server], 0.05)[1] or server.status() == psutil.STATUS_ZOMBIE:
                return
        server.kill()
        pytest.fail("the server outlived its process")
