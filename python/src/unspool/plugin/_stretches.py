"""The stretches of a file that a read needs, and the pass that reads one."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from ._decoder import Request, Sink
from ._fault import Fault, Stop
from ._log import Log, Loop
from ._outline import TOP, ListedTopic, Part, Point
from ._rows import Budget, Convert, Rows, Sent
from ._source import BUFFER_BYTES, Source

# Rows take several times more memory as Python objects than as columns.
_OBJECT_OVERHEAD = 4
# A read of whole topics passes over a shorter gap. In a small sample it so never depends on the saved state, and
# `unspool plugin test` has true rows to compare with.
_GAP_BYTES = 1 << 20
_MIN_BUFFER_BYTES = 16 << 10


@dataclass(frozen=True)
class Stretch:
    """The work of one pass."""

    start: Point
    end: int
    # For each topic of the read, its name, its schema and its rows here.
    topics: list[tuple[str, pa.Schema, range]]
    wanted: frozenset[str] | None
    batch_bytes: int


class Plan:
    """Finds the points after which the requested rows lie."""

    def __init__(self, requests: Sequence[Request], size: int) -> None:
        self.topics = [request.topic for request in requests if isinstance(request.topic, ListedTopic)]
        self.batch_bytes = max(request.batch_bytes for request in requests)
        restarts = self.topics[0].restarts
        self._points = restarts.points
        self._offsets = [point.offset for point in restarts.points] + [size]
        self.header_bytes = restarts.header_bytes or 0
        self._gap = self.header_bytes
        needed: set[int] = set()
        for topic, request in zip(self.topics, requests, strict=True):
            needed.update(part.point for part in topic.parts if _is_asked_for(part, request.rows))
        if needed and all(request.rows is None for request in requests):
            self._gap += _GAP_BYTES
            if self._offsets[min(needed)] - self._offsets[0] <= self._gap:
                needed.add(0)
        self._needed = sorted(needed)
        self.bytes = sum(self._offsets[point + 1] - self._offsets[point] for point in needed)

    def stretches(self, max_bytes: int) -> Iterator[Stretch]:
        """Joins neighbouring points, until a stretch has `max_bytes`."""
        offsets, first, end = self._offsets, 0, 0
        for point in self._needed:
            if end and (offsets[point] - offsets[end] > self._gap or offsets[end] - offsets[first] >= max_bytes):
                yield self._stretch(first, end)
                end = 0
            first, end = first if end else point, point + 1
        if end:
            yield self._stretch(first, end)

    def _stretch(self, first: int, end: int) -> Stretch:
        topics = []
        for topic in self.topics:
            low, high = (bisect.bisect_left(topic.parts, point, key=lambda part: part.point) for point in (first, end))
            rows = range(topic.parts[low].start, topic.parts[high - 1].stop) if low < high else range(0)
            topics.append((topic.name, topic.schema, rows))
        names = frozenset(topic.name for topic in self.topics)
        wanted = None if any(topic.resynchronised for topic in self.topics) else names
        return Stretch(self._points[first], self._offsets[end], topics, wanted, self.batch_bytes)


def _is_asked_for(part: Part, rows: Sequence[range] | None) -> bool:
    if rows is None:
        return True
    i = bisect.bisect_right(rows, part.start, key=lambda span: span.stop)
    return i < len(rows) and rows[i].start < part.stop


def read_stretch(source: Source, loop: Loop, stretch: Stretch, sinks: Sequence[Sink]) -> None:
    reading = _ReadingPass(source, stretch, sinks)
    if not reading.unfinished:
        return
    # A small stretch must not cost a large buffer, at the header and again after the seek.
    buffer_bytes = min(max((stretch.end - stretch.start.offset) // 8, _MIN_BUFFER_BYTES), BUFFER_BYTES)
    with source._scope() as scoped:
        end = Log(scoped, reading, stretch.wanted, buffer_bytes)._run(loop)
    source._call.take_warnings()  # The listing has them.
    reading.budget.flush()
    source.progress()
    if not reading.unfinished:
        return
    if stretch.start != TOP and (end is None or end.kind in ("corrupt-file", "truncated-file")):
        # The listing has read these bytes, so they are not to blame.
        raise Fault(
            f"after a restart at byte {stretch.start.offset}, the decoder's loop "
            + (f"fails with {end.message}" if end else "gave fewer rows than when it listed the file")
            + "; log.restartable must save and restore all of its state",
            kind="plugin-protocol",
        )
    raise end or Fault(
        "the decoder's loop gave fewer rows than when it listed the file; "
        "it must keep no state between passes, and the file must not change",
        kind="plugin-protocol",
    )


class _ReadingPass:
    def __init__(self, source: Source, stretch: Stretch, sinks: Sequence[Sink]) -> None:
        self._source = source
        self._stretch = stretch
        self.budget = Budget(_OBJECT_OVERHEAD * stretch.batch_bytes)
        self._wanted = {
            name: Sent(source._call, name, schema, out, self.budget, self._finish_topic)
            for (name, schema, _), out in zip(stretch.topics, sinks, strict=True)
        }
        self.unfinished = sum(bool(rows) for _, _, rows in stretch.topics)
        self._flush_bytes = _MIN_BUFFER_BYTES
        if stretch.start == TOP:
            self._expect_rows()

    def declare(self, name: str, schema: pa.Schema | None, convert: Convert | None, type_: str) -> Rows:
        if rows := self._wanted.get(name):
            rows.convert = convert
            return rows
        return Rows(self._source._call)

    def conflict(self, name: str) -> None:
        pass

    def start(self) -> Point:
        return self._stretch.start

    def begin(self, header_bytes: int) -> int:
        if self._stretch.start != TOP:
            self._expect_rows()
        return self._stretch.start.offset

    def pause(self, offset: int) -> int:
        """Sends the first rows early, for a reader that wants no more, and later ones ever more seldom."""
        if self._stretch.end <= offset < self._source.size:
            raise Stop
        self.budget.flush()
        self._flush_bytes *= 2
        return min(offset + self._flush_bytes, self._stretch.end)

    def _expect_rows(self) -> None:
        for name, _, rows in self._stretch.topics:
            self._wanted[name].expect(rows)

    def _finish_topic(self) -> None:
        self.unfinished -= 1
        if not self.unfinished:
            raise Stop
