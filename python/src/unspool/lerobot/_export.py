"""The call: an episode for each recording, in a folder that appears once it is whole."""

import contextlib
import dataclasses
import operator
import os
import pathlib
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, Unpack

from .._errors import UnspoolError
from .._flags import Path, Sources, SourceSettings, flags, paths
from .._times import Duration, Time
from ._dataset import BOOKKEEPING, Dataset
from ._features import Feature, plan_feature
from ._timeline import aligned


class Timing(SourceSettings, total=False):
    """The keywords of `read` that leave a frame at every period."""

    start: Time | None
    end: Time | None
    time: str | None
    time_unit: Literal["s", "ms", "us", "ns"] | None
    time_offset: Duration | None
    match: Literal["previous", "nearest", "linear"] | None
    tolerance: Duration | None
    schema_mode: Literal["strict", "union"] | None


@dataclasses.dataclass(frozen=True)
class Episode:
    """An exported recording. `start` is the time of its first frame, in nanoseconds."""

    recording: str
    task: str
    start: int
    frames: int


def export(
    sources: Sources,
    out: Path,
    *,
    fps: int,
    features: Mapping[str, Feature],
    task: str | Callable[[str], str],
    robot_type: str | None = None,
    **timing: Unpack[Timing],
) -> list[Episode]:
    """Write a dataset to the new folder `out`, with an episode for each recording, and return the episodes.

    A feature is a camera's topic, a pair of a topic and expressions, or a list of such pairs.
    `task` is text, or a function from a recording's name to text.
    An episode lasts while all of its topics do. A value that is missing or not finite is an error.
    """
    flags(timing, Timing)  # Refuses other keywords.
    if isinstance(fps, bool) or not hasattr(fps, "__index__") or not 0 < fps <= 10**9:
        raise UnspoolError("invalid-request", f"fps is {fps!r}; give a whole number of frames a second, such as 30")
    fps = operator.index(fps)
    if not features:
        raise UnspoolError("invalid-request", "there are no features; name one, such as observation.state")
    for name in features:
        if name in (*BOOKKEEPING, "task", "") or "/" in name:
            raise UnspoolError("invalid-request", f"LeRobot allows no feature named {name!r}; choose another name")

    with _appearing_whole(pathlib.Path(out).expanduser().resolve()) as folder:
        period = round(10**9 / fps)
        keywords = {**timing, "every": period}
        places = paths(sources)
        planned = {name: plan_feature(name, feature, places, keywords) for name, feature in features.items()}
        streams = [stream for feature in planned.values() for stream in feature.streams]
        recordings = dict.fromkeys(recording for stream in streams for recording in stream.partitions)
        if not recordings:
            raise UnspoolError("invalid-request", "no recording has rows of these topics; check `start` and `end`")
        dataset = Dataset(folder, fps, planned, robot_type)
        episodes = []
        for recording in recordings:
            text = task(recording) if callable(task) else task
            if not isinstance(text, str):
                raise TypeError(f"the task of {recording} must be text, not {type(text).__name__}")
            with contextlib.closing(aligned(streams, recording, period)) as runs:
                start, frames = dataset.add_episode(runs, text)
            episodes.append(Episode(recording, text, start, frames))
        dataset.finish()
    return episodes


@contextlib.contextmanager
def _appearing_whole(out: pathlib.Path) -> Iterator[pathlib.Path]:
    """Yield a hidden folder, which becomes `out` if nothing fails."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UnspoolError("invalid-request", f"{out} already exists; remove it, or choose a new folder", str(out))
    out.parent.mkdir(parents=True, exist_ok=True)
    hidden = pathlib.Path(tempfile.mkdtemp(prefix=".unspool-", dir=out.parent))
    try:
        # A temporary folder is private, and one made inside it has the usual permissions.
        (folder := hidden / "dataset").mkdir()
        yield folder
        os.rename(folder, out)
    finally:
        shutil.rmtree(hidden, ignore_errors=True)
