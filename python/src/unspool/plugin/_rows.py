"""The rows that a loop adds, which are counted, skipped or sent."""

import array
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import pyarrow as pa

from ._call import Call
from ._columns import MISFITS, VALUE_BYTES, build, detach, infer, varying
from ._decoder import Sink
from ._fault import CORRUPT, TRUNCATED, Fault, Stop, as_fault
from ._outline import ListedTopic, Part

Convert: TypeAlias = Callable[[Any], Any]

_EARLIEST, _LATEST = -(2**63), 2**63 - 1
_MAX_WARNINGS = 100
# Asking for dict first saves most rows the slow check of an abstract class.
_MAPPINGS = (dict, Mapping)


class Rows:
    """A topic in one pass over a file, from `Log.topic`."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def add(self, time: int, row: Any) -> None:
        """Appends a row with its log time in nanoseconds. The caller may reuse the row and all that is in it.

        A row is a mapping from field names, or a sequence in the schema's order, or whatever the topic's `convert`
        turns into one. When the read is canceled or needs no more rows, this ends the loop with a BaseException.
        """
        call = self._call  # Call.step, spelled out because every row pays for it.
        call.steps += 1
        if call.stopped:
            raise Stop

    def _flush(self) -> None:
        pass


class Budget:
    """Bounds the rows that wait in all topics of a pass together."""

    def __init__(self, size: int) -> None:
        self.left = self._size = size
        self.holders: list[Rows] = []

    def flush(self) -> None:
        self.left = self._size
        for rows in self.holders:
            rows._flush()


class Counted(Rows):
    """A topic in the pass that lists the file. It counts the rows since the last restart point."""

    def __init__(self, call: Call, topic: ListedTopic, budget: Budget, uncommitted: list["Counted"]) -> None:
        super().__init__(call)
        self.topic = topic
        self.convert: Convert | None = None
        self._budget = budget
        self._uncommitted = uncommitted
        self._count = 0
        self._first, self._last = _LATEST, _EARLIEST
        self._infers = topic.inferred and not topic.error
        self._waiting: list[Mapping[str, Any]] = []
        if topic.rows is None:
            topic.rows, topic.exact_span = 0, False
        if topic.schema is None:
            topic.schema = pa.schema([])
        if self._infers:
            budget.holders.append(self)

    def add(self, time: int, row: Any) -> None:
        self._call.step()
        if type(time) is not int:
            time = self._whole(time)
        if self._infers:
            self._keep(self.convert(row) if self.convert else row)
        if not self._count:
            self._uncommitted.append(self)
        self._count += 1
        if time < self._first:
            self._first = time
        if time > self._last:
            self._last = time

    def _whole(self, time: Any) -> int:
        try:
            return operator.index(time)
        except TypeError:
            message = f"the decoder gives {self.topic.name} the time {time!r}, which must be an int of nanoseconds"
            raise Fault(message, kind="plugin-protocol") from None

    def _keep(self, row: Any) -> None:
        if not isinstance(row, _MAPPINGS):
            self.refuse(f"a row is a {type(row).__name__}; the decoder must add dicts, or declare a schema")
            return
        row, size = detach(dict(row))
        self._waiting.append(row)
        self._budget.left -= size
        if self._budget.left < 0:
            self._budget.flush()

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting and self._infers:
            try:
                self.topic.schema = infer(self.topic.schema, waiting)
            except MISFITS as error:
                self.refuse(f"its rows fit no one schema ({error}); the decoder should declare one")

    def refuse(self, cause: str, kind: str = "unsupported-encoding") -> None:
        """Makes this topic unreadable, and leaves the others alone."""
        self._infers = False
        self.topic.error = self.topic.error or Fault(f"{self.topic.name} cannot be decoded: {cause}", kind=kind)

    def commit(self, point: int) -> None:
        topic, start = self.topic, self.topic.rows or 0
        span = min(max(self._first, _EARLIEST), _LATEST), max(min(self._last, _LATEST), _EARLIEST)
        topic.rows = start + self._count
        topic.parts.append(Part(point, start, topic.rows, *span))
        topic.exact_span = (topic.exact_span or not start) and span == (self._first, self._last)
        known = topic.log_span or span
        topic.log_span = min(known[0], span[0]), max(known[1], span[1])
        self.roll_back()

    def roll_back(self) -> None:
        self._count = 0
        self._first, self._last = _LATEST, _EARLIEST

    def describe(self) -> ListedTopic:
        self._flush()
        return self.topic


class Sent(Rows):
    """A topic that a read is for."""

    def __init__(
        self, call: Call, name: str, schema: pa.Schema, out: Sink, budget: Budget, on_last_row: Callable[[], None]
    ) -> None:
        super().__init__(call)
        self.convert: Convert | None = None
        self.missing = 0
        self._name = name
        self._schema = schema
        self._names = schema.names
        self._varying = list(varying(schema))
        self._row_bytes = VALUE_BYTES * (len(self._names) + 2)
        self._out = out
        self._budget = budget
        self._on_last_row = on_last_row
        self._flushed = 0
        self._misfits = 0
        self._times: list[int] = []
        self._rows: list[tuple[Any, ...]] = []
        budget.holders.append(self)

    def expect(self, rows: range) -> None:
        """Numbers the rows that come next. Others are dropped."""
        self._flushed, self.missing = rows.start, len(rows)

    def add(self, time: int, row: Any) -> None:
        self._call.step()
        if not self.missing:
            return  # The row is before the restart, or the file has grown since it was listed.
        try:
            if self.convert:
                row = self.convert(row)
            if row is None:
                raise Fault("it is None")
            if type(row) is not tuple:
                row = tuple(map(row.get, self._names) if isinstance(row, _MAPPINGS) else row)
        except Exception as error:
            self._leave_out(error)
            return
        budget = self._budget
        budget.left -= self._row_bytes
        if self._varying and len(row) == len(self._names):
            values = list(row)
            for i in self._varying:
                values[i], size = detach(values[i])
                budget.left -= size
            row = tuple(values)
        self._times.append(time)
        self._rows.append(row)
        self.missing -= 1
        if budget.left < 0:
            budget.flush()
        if not self.missing:
            self._on_last_row()

    def _leave_out(self, error: Exception) -> None:
        """The listing has counted this row. If the loop caught the error, later rows would take its number."""
        self._call.step()
        fault = as_fault(error)
        if fault.kind not in (CORRUPT, TRUNCATED):
            self._call.fail(fault)
            raise Stop
        self._flush()
        self._warn_of(self._flushed, f"cannot be made: {fault.message}")
        self._flushed += 1
        self.missing -= 1
        if not self.missing:
            self._on_last_row()

    def _flush(self) -> None:
        times, rows, first = self._times, self._rows, self._flushed
        self._times, self._rows, self._flushed = [], [], first + len(rows)
        if rows:
            self._write(first, times, rows)

    def _write(self, first: int, times: list[int], rows: list[tuple[Any, ...]]) -> None:
        """Sends the rows that fit the schema, and halves the rest until each misfit is alone."""
        try:
            log_time, values = array.array("q", times), build(self._schema, rows)
        except MISFITS as error:
            cause = str(error)
        else:
            self._out.write(values, log_time=log_time, rows=range(first, first + len(rows)))
            return
        self._call.step()
        if half := len(rows) // 2:
            self._write(first, times[:half], rows[:half])
            self._write(first + half, times[half:], rows[half:])
            return
        self._warn_of(first, f"does not fit its schema: {cause}")

    def _warn_of(self, row: int, what: str) -> None:
        self._misfits += 1
        if self._misfits <= _MAX_WARNINGS:
            more = "; further such rows are left out with no warning" if self._misfits == _MAX_WARNINGS else ""
            self._out.warn(Fault(f"row {row} of {self._name} {what}{more}", row=row))
