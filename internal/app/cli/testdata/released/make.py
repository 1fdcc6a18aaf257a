"""Writes this folder's files, from those in logs/, with the released binary: make.py UNSPOOL

Stored formats hold absolute paths, so it works in ROOT, which it makes and removes. It needs pyarrow.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from pyarrow import flight

# released_linux_test.go has these too.
ROOT = Path("/srv/unspool-released")
MODIFIED = 1_700_000_000
TOPICS = {"mcap": "/a", "bag": "/a", "ulg": "gyro/1", "csv": "run"}

HERE = Path(__file__).resolve().parent
UNSPOOL = Path(sys.argv[1]).resolve()


def unspool(*args: str) -> bytes:
    return subprocess.run([UNSPOOL, *args], check=True, stdout=subprocess.PIPE).stdout


def write_plans() -> None:
    query = ["logs/run.mcap", "-t", "/a", "--with", "b=/b", "--where", "n != 3", "--meta", "_file"]
    Path("plan.json").write_bytes(unspool("plan", *query))
    Path("slices.json").write_bytes(unspool("plan", *query, "--slice", "1"))
    Path("plan.jsonl").write_bytes(unspool("read", *query))


def write_tickets() -> None:
    request = json.dumps({"sources": ["logs/run.mcap"], "topic": "/a", "rows": ["2:15"]})
    command: list[str | Path] = [UNSPOOL, "serve", "--root", ".", "--listen", "127.0.0.1:0", "--slice", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            client = flight.connect(server.stdout.readline().split()[-1])
            endpoints = client.get_flight_info(flight.FlightDescriptor.for_command(request)).endpoints
            Path("tickets.jsonl").write_bytes(b"".join(e.ticket.ticket + b"\n" for e in endpoints))
        finally:
            server.terminate()


def write_lake() -> None:
    unspool("sync", "logs/run.mcap", "logs/run.bag", "-o", "lake")
    Path("lake/.unspool-sync/lock").unlink()
    Path("lake.jsonl").write_bytes(unspool("read", "lake/a"))


def write_checkpoint(extension: str, topic: str) -> None:
    """checkpoint.first ends with a poll of the growing log, and checkpoint one row into the next."""
    folder, log = Path("follow", extension), Path("logs", f"run.{extension}")
    live, whole = folder / log.name, log.read_bytes()
    folder.mkdir(parents=True)
    follow = ["follow", str(live), "-t", topic, "--checkpoint", f"{folder}/checkpoint", "-o", f"{folder}/out"]
    first, second = (75, 78) if extension == "bag" else (40, 60)
    for percent, limit in (first, []), (second, ["--limit", "1"]):
        with live.open("ab") as file:
            file.write(whole[file.tell() : len(whole) * percent // 100])
        os.utime(live, (MODIFIED, MODIFIED))
        unspool(*follow, "--once", *limit)
        if not limit:
            shutil.copy(folder / "checkpoint", folder / "checkpoint.first")
    (folder / "checkpoint.lock").unlink()
    live.unlink()
    (folder / "rows.jsonl").write_bytes(unspool("read", str(log), "-t", topic))


os.environ["UNSPOOL_CACHE_DIR"] = "off"
ROOT.mkdir()
try:
    os.chdir(ROOT)
    shutil.copytree(HERE / "logs", "logs")
    for path in Path("logs").iterdir():
        os.utime(path, (MODIFIED, MODIFIED))
    write_plans()
    write_tickets()
    write_lake()
    for extension, topic in TOPICS.items():
        write_checkpoint(extension, topic)
    shutil.copytree(ROOT, HERE, dirs_exist_ok=True)
finally:
    shutil.rmtree(ROOT)
