"""The pass that lists a file: it counts each topic's rows, and notes where the loop can start again."""

import os
from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa

from ._decoder import Position
from ._fault import CORRUPT, TRUNCATED, Fault, Stop
from ._log import Log, Loop
from ._outline import TOP, ListedTopic, Outline, Point, Restarts
from ._rows import Budget, Convert, Counted, Rows
from ._source import BUFFER_BYTES, Source

_INFERENCE_BYTES = 4 << 20
# Even a small sample gets many points, so that `unspool plugin test` exercises the saved state.
_MIN_POINTS, _MAX_POINTS = 256, 8192
_POINT_SPACING = 1 << 20
# Points are spread further where they would take more than a hundredth of a file, and more than this.
_MIN_INDEX_BYTES = 1 << 20
_PART_BYTES = 64
_WITNESS_BYTES = 64


def survey(source: Source, loop: Loop) -> Outline:
    """Lists a finished file."""
    listing = _ListingPass(source, Outline(0, Restarts([TOP])))
    end = listing.run(loop)
    listing.commit()
    return listing.outline(end)


def survey_growing(source: Source, loop: Loop, check_magic: Callable[[int], None]) -> tuple[Outline, Position]:
    """Lists a file from an earlier position up to its last whole record."""
    nothing = Outline(0, Restarts([TOP])), Position(b"", 0)
    before = Outline.unpack(source.resume_from) if source.resume_from else nothing[0]
    if before is None:
        message = "its position is damaged, or is another decoder's; restore the checkpoint, or start a new one"
        raise Fault(message, kind="invalid-request")
    written = _end_of_data(source, before.size)
    if not written:
        return nothing
    check_magic(written)
    listing = _ListingPass(source, before, stop=written)
    end = listing.run(loop)
    log = listing.log
    if end and end.kind not in (CORRUPT, TRUNCATED):
        raise end
    in_zeros = written < log.offset and written < source.size
    damage = end if end and end.kind == CORRUPT and not in_zeros else None
    if listing.reached:
        return listing.growing_outline(listing.reached, None)
    if listing.restarts.header_bytes is None or log._record is None:
        if end and (damage or source.resume_from):
            raise end
        if end or (in_zeros and listing.restarts.header_bytes is not None):
            source._call.take_warnings()
            return nothing  # The header is not whole yet.
        message = "the format has resume=True, so its loop must call log.restartable() and then log.next()"
        raise Fault(message, kind="plugin-protocol")
    if not end and log.offset == source.size and log._record < written:
        listing.commit()  # The loop has ended by itself, at a footer.
        return listing.outline(None), Position(b"", source.size, closed=True)
    # The unfinished record may have added rows and changed the state. Go back, and stop before it.
    listing.stop = log._record
    listing.run(loop)
    if not listing.reached:
        message = "the decoder's loop finds other records after a restart; log.restartable must save all of its state"
        raise Fault(message, kind="plugin-protocol")
    return listing.growing_outline(listing.reached, damage)


def _end_of_data(source: Source, start: int) -> int:
    """Returns where the zeros at the end begin, which may be room that the recorder has set aside."""
    end, length = source.size, _WITNESS_BYTES
    while end > start:
        first = max(start, end - length)
        if data := source.read_at(first, end - first).rstrip(b"\0"):
            return first + len(data)
        end, length = first, min(2 * length, BUFFER_BYTES)
    return start


def _position(outline: Outline, point: Point) -> Position:
    topics = [replace(topic, parts=[], damage=None) for topic in outline.topics]
    state = Outline(point.offset, Restarts([point]), topics).pack()
    # A writer may fill in its header later, so only records are witnesses.
    first, end = outline.restarts.header_bytes or 0, point.offset
    head = range(first, min(first + _WITNESS_BYTES, end))
    tail = range(max(head.stop, end - _WITNESS_BYTES), end)
    return Position(state, end, witness=[span for span in (head, tail) if span])


class _ListingPass:
    log: Log

    def __init__(self, source: Source, before: Outline, stop: int | None = None) -> None:
        self.restarts = Restarts(before.restarts.points[:])
        self.stop = stop
        self.reached: Point | None = None
        self._source = source
        self._call = source._call
        self._budget = Budget(_INFERENCE_BYTES)
        self._uncommitted: list[Counted] = []
        self._topics = {topic.name: self._count(topic) for topic in before.topics}
        self._warnings = self._call.count_warnings()
        self._length = max(source.size - before.size, 1)
        self._spacing = max(min(self._length // _MIN_POINTS, _POINT_SPACING), self._length // _MAX_POINTS, 1)

    def run(self, loop: Loop) -> Fault | None:
        """Runs the loop from the last point, and returns why it ended early."""
        self._roll_back()
        self.log = Log(self._source, self)
        end = self.log._run(loop)
        self._source.progress()
        return end

    def commit(self) -> None:
        """Gives the rows since the last point to that point."""
        for rows in self._uncommitted:
            rows.commit(len(self.restarts.points) - 1)
        self._uncommitted.clear()
        self._warnings = self._call.count_warnings()

    def outline(self, end: Fault | None) -> Outline:
        topics = [rows.describe() for rows in self._topics.values()]
        for topic in topics:
            topic.resynchronised = self._call.has_warned(CORRUPT)
        if end and end.kind == CORRUPT and topics:
            end = Fault(f"{end.message}; nothing after it can be read", offset=end.offset)
            for topic in topics:
                topic.damage = end
        elif end and end.kind != TRUNCATED:
            raise end
        if end:
            self._source.warn(end)
        siblings = list(map(os.fsdecode, self._call.siblings.names()))
        return Outline(self._source.size, self.restarts, topics, self._call.take_warnings(), siblings)

    def growing_outline(self, reached: Point, damage: Fault | None) -> tuple[Outline, Position]:
        outline = self.outline(damage)
        return outline, _position(outline, reached)

    def declare(self, name: str, schema: pa.Schema | None, convert: Convert | None, type_: str) -> Rows:
        if (rows := self._topics.get(name)) is None:
            topic = ListedTopic(name, schema, type=type_, has_log_time=True, inferred=schema is None)
            rows = self._topics[name] = self._count(topic)
        elif schema is not None and not schema.equals(rows.topic.schema):
            self.conflict(name)
        rows.convert = convert
        return rows

    def conflict(self, name: str) -> None:
        self._topics[name].refuse(
            "its schema changes; the decoder should give each a topic of its own", "ambiguous-topic"
        )

    def start(self) -> Point:
        return self.restarts.points[-1]

    def begin(self, header_bytes: int) -> int:
        self.restarts.header_bytes = header_bytes
        if self.start() != TOP:
            self._roll_back()  # An earlier pass has counted what the header adds.
        return self._pause_at(self.log.offset + self._spacing)

    def pause(self, offset: int) -> int:
        if self.stop is None and offset >= self._source.size:
            return offset + 1
        if self.stop is not None and self.stop < offset < self._source.size:
            raise Stop  # The record before ends in zeros that may yet be written over.
        point, last = Point(offset, self.log._save()), self.start()
        cost = _PART_BYTES * (len(self._uncommitted) + 1)
        if point.state == last.state:
            point = Point(offset, last.state)
        self.commit()
        if self.stop is not None and offset >= self.stop:
            self.reached = point
            raise Stop
        self.restarts.points.append(point)
        cost += len(point.state or b"")
        allowance = max(self._length // 100, _MIN_INDEX_BYTES)
        return self._pause_at(offset + max(self._spacing, cost * self._length // allowance))

    def _pause_at(self, offset: int) -> int:
        return offset if self.stop is None else min(offset, self.stop)

    def _count(self, topic: ListedTopic) -> Counted:
        topic.restarts = self.restarts
        return Counted(self._call, topic, self._budget, self._uncommitted)

    def _roll_back(self) -> None:
        for rows in self._uncommitted:
            rows.roll_back()
        self._uncommitted.clear()
        self._call.forget_warnings(self._warnings)
