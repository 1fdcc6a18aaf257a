"""`unspool serve`, through pyarrow's own Flight client."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import urllib.request

import pyarrow as pa
import pytest
from pyarrow import flight

# A sample of each bundled format, beneath the repository.
SAMPLES = {
    "arrow": "plugins/arrow/testdata/zstd.arrows",
    "can": "plugins/can/testdata/car.log",
    "csv": "examples/data/imu.csv",
    "dataflash": "plugins/dataflash/testdata/flight.bin",
    "jsonl": "plugins/jsonl/testdata/rover.jsonl",
    "mcap": "examples/data/drive.mcap",
    "parquet": "examples/data/imu.parquet",
    "rosbag": "examples/data/drive.bag",
    "rosbag2": "plugins/rosbag2/testdata/plain.db3",
    "tum": "plugins/testdata/poses.tum",
    "ulog": "plugins/ulog/testdata/flight.ulg",
    "wpilog": "plugins/wpilog/testdata/small.wpilog",
}
SELECTIONS = [{}, {"start": "+1ms", "rows": "3:400", "meta": "_file"}, {"limit": 7, "time": "row"}, {"limit": 0}]


@contextlib.contextmanager
def serving(binary, root, *flags, **variables):
    command = [binary, "serve", "--root", root, "--listen", "127.0.0.1:0", "--slice", "8KiB", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | variables) as server:
        try:
            addresses = [server.stdout.readline().split()[-1] for _ in range(1 + ("--metrics-listen" in flags))]
            yield addresses if addresses[1:] else addresses[0]
        finally:
            server.terminate()
    assert server.returncode == 0


HEADERS = {}


class KeepHeaders(flight.ClientMiddleware):
    def received_headers(self, headers):
        HEADERS.update(headers)


class Factory(flight.ClientMiddlewareFactory):
    def start_call(self, info):
        return KeepHeaders()


@pytest.fixture(scope="module")
def client(unspool_binary, repository):
    with serving(unspool_binary, repository) as address, flight.connect(address, middleware=[Factory()]) as connected:
        yield connected


@pytest.fixture(scope="module")
def host(unspool_binary, repository):
    return lambda *arguments: subprocess.check_output([unspool_binary, *arguments], cwd=repository)


def command(**request):
    return flight.FlightDescriptor.for_command(json.dumps(request))


def fetch(client, descriptor):
    info = client.get_flight_info(descriptor)
    table = pa.concat_tables(client.do_get(endpoint.ticket).read_all() for endpoint in info.endpoints)
    table.validate(full=True)
    assert table.schema.equals(info.schema, check_metadata=True)
    assert table.schema.equals(client.get_schema(descriptor).schema, check_metadata=True)
    return table


def assert_same(got, want):
    assert got.schema.equals(want.schema, check_metadata=True)
    # NaN is not equal to itself.
    assert got.equals(want) or repr(got.to_pylist()) == repr(want.to_pylist())


def test_every_bundled_format_has_a_sample(host):
    plugins = json.loads(host("plugin", "list", "--json"))
    assert {plugin["name"] for plugin in plugins if plugin["origin"] == "bundled"} == set(SAMPLES)


@pytest.mark.parametrize("source", SAMPLES.values(), ids=SAMPLES)
def test_the_rows_are_those_of_the_command_line(client, host, source):
    topics = json.loads(host("topics", source, "--json"))
    flights = list(client.list_flights(json.dumps({"sources": [source]}).encode()))
    described = [json.loads(info.app_metadata) for info in flights]
    assert [{key: topic[key] for key in topic if key != "warnings"} for topic in described] == topics
    assert sum(topic["rows"] for topic in topics) > 0
    for topic, listed in zip(topics, flights, strict=True):
        for selection in SELECTIONS:
            flags = [f"--{key}={value}" for key, value in {"topic": topic["name"], **selection}.items()]
            want = pa.ipc.open_stream(host("read", source, *flags, "--to", "arrow")).read_all()
            assert_same(fetch(client, command(sources=[source], topic=topic["name"], **selection)), want)
            if not selection:
                assert_same(client.do_get(listed.endpoints[0].ticket).read_all(), want)


@pytest.mark.parametrize("order", ["stored", "time"])
@pytest.mark.parametrize("sources", [["mcap"], ["mcap", "rosbag"]], ids="+".join)
def test_joins_and_an_order_hold_across_endpoints(client, host, sources, order):
    sources = [SAMPLES[name] for name in sources]
    request = {"topic": "/imu", "fields": "orientation", "start": "+130ms", "order": order, "tolerance": "150ms"}
    joins = {"odom": "/odom:twist.twist", "scan": "/scan"}
    texts = [f"{name}={topic}" for name, topic in joins.items()]
    flags = [*(f"--{key}={value}" for key, value in request.items()), *(f"--with={text}" for text in texts)]
    want = pa.ipc.open_stream(host("read", *sources, *flags, "--to", "arrow")).read_all()
    assert 0 < want["scan"].null_count < want.num_rows
    for given in [joins, texts]:
        descriptor = command(sources=sources, **request, **{"with": given})
        assert_same(fetch(client, descriptor), want)
    assert_same(client.do_get(flight.Ticket(descriptor.command)).read_all(), want)
    # Files whose times overlap cannot be put in order apart.
    overlap = order == "time" and len(sources) > 1
    assert (len(client.get_flight_info(descriptor).endpoints) == 1) == overlap


def test_a_joined_file_must_be_inside_the_root(client, host):
    plan = json.loads(host("plan", SAMPLES["mcap"], "--topic", "/imu", "--with", "odom=/odom"))
    del plan["partitions"][0]["scan_tasks"][0]["object"]["uri"]
    with pytest.raises(flight.FlightUnauthorizedError, match="outside-root"):
        fetch(client, command(plan=plan))


def test_a_plan(client, host, repository):
    plan = json.loads(host("plan", SAMPLES["mcap"], "--topic", "/imu"))
    want = pa.ipc.open_stream(host("read", SAMPLES["mcap"], "--topic", "/imu", "--to", "arrow")).read_all()
    with pytest.raises(flight.FlightUnauthorizedError, match="outside-root"):
        fetch(client, command(plan=plan))
    del plan["partitions"][0]["scan_tasks"][0]["object"]["uri"]
    assert_same(fetch(client, command(plan=plan)), want)


def test_an_error_has_its_kind_and_json(client):
    with pytest.raises(pa.ArrowKeyError, match=r"topic-not-in-file: .* /imu"):
        fetch(client, command(sources=[SAMPLES["mcap"]], topic="/imo"))
    with pytest.raises(pa.ArrowInvalid, match="invalid-request"):
        fetch(client, command(**{"é\x01" * 5000: 1}))
    with pytest.raises(pa.ArrowInvalid, match=r"invalid-request: .*JSON"):
        client.get_flight_info(flight.FlightDescriptor.for_path("imu"))
    with pytest.raises(flight.FlightUnauthorizedError):
        client.do_get(flight.Ticket('{"sources": "../a.mcap"}')).read_all()
    assert json.loads(HEADERS["unspool-error-bin"][0])["error"]["file"] == "../a.mcap"


def test_prometheus_can_parse_the_metrics(unspool_binary, drive):
    parser = pytest.importorskip("prometheus_client.parser")
    server = serving(unspool_binary, drive, "--metrics-listen", "127.0.0.1:0")
    with server as (address, metrics), flight.connect(address) as client:
        client.do_get(flight.Ticket('{"topic": "/imu"}')).read_all()
        with pytest.raises(pa.ArrowKeyError):
            client.do_get(flight.Ticket('{"topic": "/imo"}')).read_all()
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(metrics) as response:
            families = list(parser.text_string_to_metric_families(response.read().decode()))
    # A sample that does not belong to the family above it would get one of its own, of no type.
    assert all(family.type != "unknown" and family.documentation for family in families)
    samples = [sample for family in families for sample in family.samples]
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert len(values) == len(samples)
    assert values["unspool_requests_total", "DoGet", "OK"] == values["unspool_requests_total", "DoGet", "NotFound"] == 1
    assert values[("unspool_sent_rows_total",)] == 500
    buckets = [(float(sample.labels["le"]), sample.value) for sample in samples if "le" in sample.labels]
    assert all(list(side) == sorted(side) for side in zip(*buckets, strict=True))
    assert buckets[-1] == (float("inf"), values["unspool_request_duration_seconds_count", "DoGet"]) == (float("inf"), 2)


PLUGIN = """
from pathlib import Path
from unspool import plugin

def read(log):
    notes = Path(log.source.options["notes"]).read_text()
    log.topic("t").add(1, {"text": log.source.open().read().decode(), "notes": notes})

OPTIONS = {"notes": "a file", "vague": "undeclared"}
FORMAT = plugin.Format("note", "1", extensions=[".note"], options=OPTIONS, option_kinds={"notes": "path"})
plugin.serve(plugin.Records(FORMAT, read))
"""


def test_a_plugin_that_cannot_confine_itself_gets_its_bytes_from_the_host(unspool_binary, repository, tmp_path):
    pytest.importorskip("grpc")
    root, executable = tmp_path / "root", tmp_path / "unspool-decoder-note"
    root.mkdir()
    for name, text in {"root/a.note": "hello", "root/b.txt": "inside", "secret.note": "secret"}.items():
        (tmp_path / name).write_text(text)
    (root / "link.note").symlink_to("../secret.note")
    executable.write_text(f"#!{sys.executable}{PLUGIN}")
    executable.chmod(0o755)
    server = serving(unspool_binary, root, "--plugin-dir", tmp_path, PYTHONPATH=str(repository / "python/src"))
    with server as address, flight.connect(address) as client:
        table = fetch(client, command(sources="a.note", options={"notes": "b.txt"}))
        assert table.to_pylist() == [{"_row": 0, "_index": 1, "notes": "inside", "text": "hello"}]
        for request in [{"sources": "link.note"}, {"options": {"notes": "link.note"}}, {"options": {"vague": "b.txt"}}]:
            with pytest.raises(flight.FlightUnauthorizedError, match="outside-root"):
                fetch(client, command(**{"sources": "a.note", **request}))


def test_the_example(unspool_binary, repository, drive, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/unspool").symlink_to(unspool_binary)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    # Only the end of the index is missing from the cut file, so every row is there.
    for name, data in {"whole": drive.read_bytes(), "cut": drive.read_bytes()[:-20]}.items():
        (tmp_path / f"{name}.mcap").write_bytes(data)
    gone = shutil.copy(drive, "gone.mcap")
    for name in ["whole", "cut", "gone"]:
        plan = subprocess.check_output(["unspool", "plan", f"{name}.mcap", "--topic", "/imu"])
        (tmp_path / f"{name}.json").write_bytes(plan)
    os.remove(gone)

    def example(*arguments, token="sesame"):
        command = [sys.executable, repository / "examples/services/services.py", *arguments]
        env = os.environ | {"UNSPOOL_TOKEN": token}
        done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
        return done.stdout if done.returncode == 0 else f"failed: {done.stderr}"

    with serving(unspool_binary, tmp_path, UNSPOOL_TOKEN="sesame") as address:
        for way in ["exec", "flight"]:
            whole, cut, gone = (
                example("exec", f"{name}.json")
                if way == "exec"
                else example("flight", address, json.dumps({"sources": [f"{name}.mcap"], "topic": "/imu"}))
                for name in ["whole", "cut", "gone"]
            )
            assert (whole, cut) == ("500 rows\n", "warning: truncated-file\n500 rows\n")
            assert gone.startswith("failed")
            assert "source-not-found: gone.mcap" in gone
        for token in ["", "sesam"]:
            assert "unauthenticated: " in example("flight", address, "{}", token=token)
