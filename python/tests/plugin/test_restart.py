import itertools
import json
import os
import random
import re
import runpy
import select
import socket
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from unspool import plugin
from unspool.plugin._outline import Outline
from unspool.plugin._service import Service
from unspool.plugin._wire import messages
from unspool.plugin._workers import Pool

# Each record has a step of the time, so the loop has state. The header adds a row, which must come only once.
LOOP = """
    HEADER = struct.Struct("<BqI")
    FORMAT = plugin.Format("toy", "1", extensions=[".toy"], options={"mode": ""}, magic=[b"TOY1"], resume=True)

    def read(log):
        now, mode = 0, log.source.options.get("mode")

        def restore(state):
            nonlocal now
            now = RESTORED
            print("restored in", os.getpid())
            if os.getpid() != MAIN:
                if mode == "crash":
                    os._exit(3)
                if mode == "hang":
                    print("hanging", os.getpid())
                    time.sleep(600)

        topics = [log.topic("even", {"n": pa.int64()}), log.topic("odd")]
        topics[0].add(0, (-len(log.read(4)),))
        log.restartable(lambda: b"%d" % now, restore)
        while log.next():
            step, n, length = log.unpack(HEADER)
            now += step
            topics[n % 2].add(now, {"n": n})
            log.read(length)

    MAIN = int(os.environ.setdefault("TOY_MAIN", str(os.getpid())))
"""

parallel = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="it needs pidfd and two processors"
)


def content(records, padding):
    return b"TOY1" + b"".join(struct.pack("<BqI", 10, n, padding) + bytes(padding) for n in range(records))


def even_rows(records):
    return [(0, 0, -4)] + [(n // 2 + 1, 10 * n + 10, n) for n in range(0, records, 2)]


def values(rows):
    return [(row["_row"], row["_index"], row["n"]) for row in rows]


@pytest.fixture
def toy(host):
    host.environment["UNSPOOL_CACHE_DIR"] = str(host.folder / "cache")
    host.plugin(LOOP.replace("RESTORED", "int(state)"))
    return host


def test_it_keeps_the_rules(toy):
    report, _ = toy.run("plugin", "test", "unspool-decoder-toy", toy.file(content=content(300, 7)))
    assert not re.search(r"skip.*(resume|splits)|(resume|splits).*skip", report), report


def test_incomplete_state_breaks_the_rules(host):
    script = host.plugin(LOOP.replace("RESTORED", "0"))
    report, _ = host.run("plugin", "test", script, host.file(content=content(300, 7)), code=1)
    assert re.search(r"FAILED +restart-points", report), report


def test_the_example_of_the_manual(host):
    manual = (Path(__file__).parents[3] / "docs/python-decoders.md").read_text()
    script = host.folder / "unspool-decoder-steps"
    script.write_text(re.search(r"## Restart points.*?```python\n(.*?)```", manual, re.DOTALL)[1])
    script.chmod(0o755)
    lines = [f"{n // 50} 10 {n}" if n % 50 else f"name {n // 50} c{n // 100}" for n in range(200)]
    name = host.file("a.steps", "\n".join(["1000", *lines, ""]).encode())
    host.run("plugin", "test", script, name)
    rows, _ = host.read(name, "--topic", "c1", "--start", "2960")
    assert rows == [{"_row": 97, "_index": 2960, "value": 199}]


@parallel
@pytest.mark.parametrize(("credit", "workers"), [(0, 1), (1 << 30, 2)])
def test_workers_run_ahead_only_on_credit(toy, monkeypatch, credit, workers):
    name = toy.file(content=content(4000, 4000))
    script = toy.folder / "unspool-decoder-toy"
    monkeypatch.setenv("UNSPOOL_PLUGIN", "decoder")
    monkeypatch.setenv("TOY_MAIN", "0")
    monkeypatch.setattr(sys, "orig_argv", [sys.executable, str(script)])
    served = []
    monkeypatch.setattr(plugin, "serve", served.append)
    runpy.run_path(str(script))
    pool = served[0]._pool = Pool()
    source = messages.Source(id="1", size=len(content(4000, 4000)), path=os.fsencode(toy.folder / name))
    request = messages.ReadRequest(
        file=messages.File(source=source, limits=messages.Limits(columns=10, record_bytes=1 << 20)),
        topics=[messages.TopicRead(topic="even")],
        workers=2,
        credit=messages.Credit(bytes=credit),
    ).SerializeToString()
    host_side, plugin_side = socket.socketpair()
    with host_side, ThreadPoolExecutor() as threads:
        host_side.sendall(struct.pack("<I", len(request)) + request)
        threads.submit(lambda: list(iter(lambda: host_side.recv(1 << 16), b"")))
        Service(served[0], "").read(plugin_side)
    assert len([worker.end() for worker in pool._idle]) == workers


def test_later_commands_read_little(toy):
    name = toy.file(content=content(10_000, 4000))
    os.utime(toy.folder / name, (1e9, 1e9))
    toy.run("topics", name)
    for flags, expected in (["--limit", "1"], even_rows(0)), (["--start", "99950"], even_rows(10_000)[-3:]):
        rows, log = toy.read(name, "--topic", "even", "--stats", *flags)
        assert values(rows) == expected
        assert int(re.search(r"(\d+) bytes read", log)[1]) < 400_000


@pytest.mark.parametrize("state", [b"", b"\x01junk", b"\x02"])
def test_a_damaged_index_is_not_believed(state):
    assert Outline.unpack(state) is None


def test_zeros_at_the_end_are_not_yet_records(toy):
    data = b"TOY1" + b"".join(struct.pack("<BqI", 10, n, 1) + b"x" for n in range(9))
    name, got = toy.file(content=bytes(len(data))), []
    for written in (0, 2, 20, 32, 75, len(data)):
        with (toy.folder / name).open("r+b") as file:
            file.write(data[:written])
        rows, _ = toy.run("follow", name, "--topic", "even", "--checkpoint", "place", "--once")
        got += map(json.loads, rows.splitlines())
    assert values(got) == even_rows(9)


def test_following_survives_kills(toy):
    records, seeded = 600, random.Random(1)
    data, path = content(records, 30), toy.folder / "log.toy"
    follow = "follow", path, "--topic", "even", "--checkpoint", "place", "-o", "out"
    cuts = [2, *sorted(seeded.sample(range(5, len(data)), int(os.environ.get("UNSPOOL_KILLS", "4")))), len(data)]
    with path.open("wb", buffering=0) as file:
        file.write(data[: cuts[0]])
        toy.run(*follow, "--once")
        for start, end in itertools.pairwise(cuts):
            files = len(list(toy.folder.glob("out/*.parquet")))
            with toy.start(*follow, "--roll-age", "10ms", "--poll", "10ms") as process:
                file.write(data[start:end])
                # Over 130 bytes hold a row of the topic, and so make a file.
                while end - start > 130 and len(list(toy.folder.glob("out/*.parquet"))) == files:
                    assert process.poll() is None, process.stderr.read()
                    time.sleep(0.005)
                process.kill()
    toy.run(*follow, "--once")
    tables = [pq.read_table(name) for name in sorted(toy.folder.glob("out/*.parquet"))]
    assert values(pa.concat_tables(tables).to_pylist()) == even_rows(records)


@parallel
def test_workers_give_the_same_rows(toy):
    name = toy.file(content=content(4000, 4000))
    rows, log = toy.read(name, "--topic", "even", "--workers", "2", "--verbose")
    assert values(rows) == even_rows(4000)
    assert len(set(re.findall(r"restored in (\d+)", log))) == 2
    _, error = toy.run("read", name, "--topic", "even", "--workers", "2", "--option", "mode=crash", code=1)
    assert "plugin-crashed" in error and "status 3" in error


@parallel
def test_workers_end_with_a_killed_host(toy):
    name = toy.file(content=content(4000, 4000))
    flags = "--topic", "even", "--workers", "2", "--option", "mode=hang", "--verbose"
    with toy.start("read", name, *flags) as process:
        ended = os.pidfd_open(next(int(line.split()[-1]) for line in process.stderr if "hanging " in line))
        process.kill()
    assert select.select([ended], [], [], 60)[0]
    os.close(ended)
