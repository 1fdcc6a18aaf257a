"""The row about `unspool.images`."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import robot
from frames import TOPIC
from measure import Failure, paired, seconds
from PIL import Image
from report import Result
from rosbags.highlevel import AnyReader
from workloads import Bench, times

import python

FRAMES = 300


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    yield "unspool.images, robot.mcap", partial(race, bench)


def by_rosbags(path: Path) -> dict[int, float]:
    """Return the brightness of each frame's first row."""
    result = {}
    with AnyReader([path]) as reader:
        messages = reader.messages([c for c in reader.connections if c.topic == TOPIC])
        for connection, time, data in islice(messages, FRAMES):
            image: Any = reader.deserialize(data, connection.msgtype)
            result[time] = float(np.asarray(Image.open(io.BytesIO(image.data)))[0].mean())
    return result


def race(bench: Bench) -> Result:
    unspool, path = python.package(bench), robot.log(bench)

    def by_unspool() -> dict[int, float]:
        return {time: float(pixels[0].mean()) for time, pixels in unspool.images(path, TOPIC, limit=FRAMES)}

    ours, theirs = by_unspool(), by_rosbags(path)
    # JPEG decoders may round and upsample differently.
    if ours.keys() != theirs.keys() or any(abs(ours[time] - theirs[time]) > 1 for time in ours):
        raise Failure("the images differ")
    pair = paired(partial(seconds, by_unspool), partial(seconds, partial(by_rosbags, path)), bench.runs)
    return Result("rosbags and Pillow", times(pair), 1 / pair.ratio, "x as fast")
