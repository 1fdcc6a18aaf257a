"""A robot's recording as recorders write it: mostly camera and lidar bytes, in chunks that are not compressed."""

import os
import shutil
import sys
import urllib.request
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import peers
import same
from logs import mcap_rows
from measure import Failure, paired, run, seconds
from remote import LATENCY_SECONDS, serving
from report import Result
from workloads import Bench, times

CAMERA = "/front/image/compressed"
S3_BYTES_PER_SECOND = 100e6


def log(bench: Bench, name: str = "robot.mcap") -> Path:
    if not (bench.logs / name).exists():
        run([sys.executable, Path(__file__).with_name("make_robot.py"), bench.logs.folder])
    return bench.logs / name


def share(bench: Bench, name: str, topic: str, *arguments: str) -> Result:
    path = log(bench, name)
    stats, size = bench.read(path, *arguments, topic=topic).stats(), path.stat().st_size
    same.check_count(stats["rows"], mcap_rows(log(bench), topic))
    used = stats["bytes_read"]
    return Result(f"{name}'s size", f"{used:,} of {size:,} bytes", 100 * used / size, "% read", at_most=3)


def cold(path: Path, work: Callable[[], float]) -> float:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return work()


def from_cold_cache(bench: Bench) -> Result:
    path = log(bench)
    whole = partial(seconds, partial(run, ["cat", path]))
    pair = paired(partial(cold, path, bench.imu(path).seconds), partial(cold, path, whole), bench.runs)
    return Result("reading the file", times(pair), 1 / pair.ratio, "x as fast")


def from_s3(bench: Bench) -> Result:
    path = log(bench)
    read = bench.imu(f"s3://logs/{path.name}")
    with serving(path.parent, LATENCY_SECONDS, S3_BYTES_PER_SECOND) as server:
        same.check_tables(read.table(), bench.imu(path).table())
        request = urllib.request.Request(
            f"{server.url}/logs/{path.name}", headers={"Range": f"bytes=0-{path.stat().st_size}"}
        )

        def fetch() -> None:
            with urllib.request.urlopen(request) as response, Path(os.devnull).open("wb") as nowhere:
                shutil.copyfileobj(response, nowhere, 1 << 20)

        pair = paired(read.seconds, partial(seconds, fetch), 1)
    return Result("fetching the file", times(pair), 1 / pair.ratio, "x as fast", at_least=3)


def sync(bench: Bench) -> Result:
    if bench.release is None:
        raise Failure("--release names the first release's executable")

    def convert(unspool: Path) -> float:
        shutil.rmtree(bench.scratch / "robot", ignore_errors=True)
        return seconds(partial(run, [unspool, "sync", log(bench), "-o", bench.scratch / "robot"]))

    pair = paired(partial(convert, bench.unspool), partial(convert, bench.release), min(bench.runs, 3))
    return Result("the first release", times(pair), pair.ratio, "x the time", at_most=0.33)


def race(bench: Bench, name: str) -> Result:
    return bench.race(log(bench, name), "/imu", peers.Rerun(log(bench, name), "/imu"))


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    for name in ["robot.mcap", "robot.bag"]:
        yield f"{name} /imu", partial(share, bench, name, "/imu")
        yield f"{name}, a camera's header", partial(share, bench, name, CAMERA, "--fields", "header")
    for name in ["robot.mcap", "robot-zstd.mcap"]:
        yield f"{name} /imu, warm", partial(race, bench, name)
    yield "robot.mcap /imu, cold", partial(from_cold_cache, bench)
    yield "robot.mcap /imu in S3, 30 ms and 100 MB/s", partial(from_s3, bench)
    if bench.release:
        yield "sync robot.mcap", partial(sync, bench)
