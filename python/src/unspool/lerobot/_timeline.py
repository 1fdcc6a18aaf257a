"""Topics side by side. The host resamples each onto the same multiples of the period, so they only need trimming."""

import contextlib
import dataclasses
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .._api import execute, plan
from .._errors import UnspoolError
from .._flags import Settings


class Stream:
    """A resampled read of one topic, planned once and run for one recording at a time."""

    def __init__(self, sources: Sequence[str], topic: str, keywords: Mapping[str, Any]) -> None:
        self.topic = topic
        self._plan = plan(sources, topic, **keywords)
        self._settings = {name: value for name, value in keywords.items() if name in Settings.__annotations__}
        self.partitions: dict[str, list[Any]] = {}
        for partition in self._plan["partitions"]:
            self.partitions.setdefault(partition.get("recording") or partition["topic_part_id"], []).append(partition)

    def open(self, recording: str) -> pa.RecordBatchReader:
        if recording not in self.partitions:
            message = f"{recording} has no rows of {self.topic}; leave it out of the sources"
            raise UnspoolError("topic-not-in-file", message, recording)
        return execute({**self._plan, "partitions": self.partitions[recording]}, **self._settings)


@dataclasses.dataclass(frozen=True)
class Run:
    """Consecutive frames of a recording: their times, and each stream's rows at those times."""

    recording: str
    times: pa.Array
    rows: Mapping[Stream, pa.RecordBatch]

    def refusal(self, row: int, cause: str, remedy: str) -> UnspoolError:
        message = f"{self.recording}: at {self.times[row].as_py()}, {cause}; {remedy}"
        return UnspoolError("invalid-request", message, self.recording)


def aligned(streams: Sequence[Stream], recording: str, period: int) -> Generator[Run, None, None]:
    """Yield the frames of the time that all streams share. There is at least one, and none is left out."""
    with contextlib.ExitStack() as stack:
        cursors = {stream: _Cursor(stack.enter_context(stream.open(recording))) for stream in streams}
        due = None  # The time of the next frame, once there has been one.
        while all(cursor.fill() for cursor in cursors.values()):
            start = max(cursor.time for cursor in cursors.values()) if due is None else due
            if behind := [cursor for cursor in cursors.values() if cursor.time < start]:
                for cursor in behind:
                    cursor.skip_to(start)
                continue
            count = min(len(cursor.batch) for cursor in cursors.values())
            times, due = start + period * np.arange(count, dtype=np.int64), start + period * count
            run = Run(recording, pa.array(times), {stream: cursor.take(count) for stream, cursor in cursors.items()})
            for stream, rows in run.rows.items():
                # The host leaves out a damaged image, and the later ones would meet the wrong states.
                if len(lost := np.flatnonzero(rows["_index"].to_numpy() != times)):
                    remedy = "leave that time out with `start` or `end`"
                    raise run.refusal(int(lost[0]), f"{stream.topic} has a damaged message", remedy)
            yield run
    if due is None:
        topics = ", ".join(dict.fromkeys(stream.topic for stream in streams))
        remedy = "check their times with `unspool info`, or leave it out of the sources"
        raise UnspoolError("invalid-request", f"{recording} has no frame with all of {topics}; {remedy}", recording)


class _Cursor:
    def __init__(self, reader: pa.RecordBatchReader) -> None:
        self._batches: Iterator[pa.RecordBatch] = iter(reader)
        self.batch = pa.record_batch({})

    @property
    def time(self) -> int:
        return int(self.batch["_index"][0].as_py())

    def fill(self) -> bool:
        """Report whether a row is left."""
        while not len(self.batch):
            if (batch := next(self._batches, None)) is None:
                return False
            self.batch = batch
        return True

    def skip_to(self, time: int) -> None:
        self.take(int(self.batch["_index"].to_numpy().searchsorted(time)))

    def take(self, count: int) -> pa.RecordBatch:
        taken, self.batch = self.batch.slice(0, count), self.batch.slice(count)
        return taken
