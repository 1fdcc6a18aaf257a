"""The row about `unspool frames`."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import robot
from measure import Failure, paired, run, seconds
from report import Result
from rosbags.highlevel import AnyReader
from workloads import Bench, times

TOPIC = "/front/image/compressed"


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    yield "frames, robot.mcap", partial(race, bench)


def by_rosbags(path: Path, folder: Path) -> None:
    with AnyReader([path]) as reader:
        for connection, time, data in reader.messages([c for c in reader.connections if c.topic == TOPIC]):
            image: Any = reader.deserialize(data, connection.msgtype)
            (folder / f"{time}.jpg").write_bytes(image.data)


def race(bench: Bench) -> Result:
    path = robot.log(bench)

    def by_unspool(path: Path, folder: Path) -> None:
        run([bench.unspool, "frames", path, "-t", TOPIC, "-o", folder])

    def timed(write: Callable[[Path, Path], None]) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return seconds(partial(write, path, Path(folder)))

    def checksums(write: Callable[[Path, Path], None]) -> dict[str, int]:
        with tempfile.TemporaryDirectory() as folder:
            write(path, Path(folder))
            return {file.name: hash(file.read_bytes()) for file in Path(folder).iterdir()}

    if checksums(by_unspool) != checksums(by_rosbags):
        raise Failure("the frames differ")
    pair = paired(partial(timed, by_unspool), partial(timed, by_rosbags), bench.runs)
    return Result("rosbags", times(pair), 1 / pair.ratio, "x as fast", at_least=1)
