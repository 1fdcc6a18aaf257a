"""Each operator through each front end. test_spark.py has the same for Spark."""

import json
import subprocess
import urllib.parse
import urllib.request

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import flight

NOT_FOR_FOLLOW = {"frame", "pose", "every"}


@pytest.fixture(scope="module")
def urls(unspool_binary, drive):
    listen = ["--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0"]
    command = [unspool_binary, "serve", "--root", drive.parent, "--slice=4KiB", *listen]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield [server.stdout.readline().split()[-1] for _ in range(2)]
        server.terminate()


def test_every_front_end_gives_the_rows_of_read(operator, unspool_binary, drive, urls, tmp_path):
    read, want = operator
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in read.items()]
    request = {"sources": [drive.name], **read}

    def host(*arguments, **options):
        return subprocess.check_output([unspool_binary, *arguments], **options)

    def rows(stream):
        return pa.ipc.open_stream(stream).read_all()

    def http(url, body=None):
        with urllib.request.urlopen(url, body) as response:
            return rows(response.read())

    got = {}
    slices = json.loads(host("plan", drive, *flags, "--slice=4KiB"))
    got["exec"] = pa.concat_tables(rows(host("exec", "-", "--to=arrow", input=json.dumps(s).encode())) for s in slices)
    with flight.connect(urls[0]) as client:
        info = client.get_flight_info(flight.FlightDescriptor.for_command(json.dumps(request)))
        got["flight"] = pa.concat_tables(client.do_get(end.ticket).read_all() for end in info.endpoints)
    got["get"] = http(f"{urls[1]}/v1/read?" + urllib.parse.urlencode({**request, "to": "arrow"}, doseq=True))
    got["post"] = http(f"{urls[1]}/v1/read", json.dumps({**request, "to": "arrow"}).encode())
    host("sync", drive, *flags, "-o", tmp_path)
    got["sync"] = pq.read_table(*tmp_path.glob("*/**/*.parquet"), partitioning=None)
    follow = ["follow", drive, *flags, "--once", "--checkpoint", tmp_path / "checkpoint", "--to=arrow"]
    if refused := NOT_FOR_FOLLOW & read.keys():
        with pytest.raises(subprocess.CalledProcessError) as refusal:
            host(*follow, stderr=subprocess.PIPE)
        assert f"--{refused.pop()}" in refusal.value.stderr.decode()
    else:
        got["follow"] = rows(host(*follow))
    for front_end, table in got.items():
        assert table.to_pylist() == want, front_end
