"""One pass of the record tier over a file."""

import io
import struct
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import pyarrow as pa

from ._channel import Channel, as_row
from ._fault import CORRUPT, Fault, Stop, as_fault, cut_short
from ._outline import Point
from ._rows import Convert, Rows
from ._source import BUFFER_BYTES, Source

Loop: TypeAlias = Callable[["Log"], object]

_NEVER = 2**63


class Pass(Protocol):
    """What a pass does with the loop's topics."""

    def declare(self, name: str, schema: pa.Schema | None, convert: Convert | None, type_: str) -> Rows: ...

    def conflict(self, name: str) -> None:
        """Notes that a topic was declared again, with another schema."""

    def start(self) -> Point:
        """Returns where the pass goes on once the loop has read the header."""

    def begin(self, header_bytes: int) -> int:
        """Notes that the loop is at `start`, and returns the offset of the first pause."""

    def pause(self, offset: int) -> int:
        """Runs between two records, and returns the offset of the next pause."""


class Log:
    """What the loop is given: the file, a reader at its first byte, and its topics."""

    def __init__(
        self, source: Source, pass_: Pass, wanted: frozenset[str] | None = None, buffer_bytes: int = BUFFER_BYTES
    ) -> None:
        self.source = source
        """The file, for a parser that wants a path or a file object."""
        self.wanted = wanted
        """The only topics that this pass needs, or None for all: when it lists the file, or that has damage."""
        self.offset = 0
        """The position of the next byte that `read` returns."""
        self._pass = pass_
        self._channels: dict[str, tuple[Channel, Rows]] = {}
        self._topics: dict[str, tuple[Rows, Any]] = {}
        self._file: io.BufferedReader | None = None
        self._record: int | None = None
        self._ran_out = False
        self._buffer_bytes = buffer_bytes
        self._saver: Callable[[], bytes] | None = None
        self._pause_at = _NEVER

    def topic(self, name: str, schema: Any = None, *, convert: Convert | None = None, type: str = "") -> Rows:
        """Returns the topic of that name, and declares it if it is new. That may happen anywhere in the file.

        `schema` is whatever `pyarrow.schema` takes. Without one, rows are dicts and their types are inferred from
        all of them. `convert` makes a row of what `Rows.add` is given, and is called only when the row is needed.
        `type` names the message type, for `unspool topics`. The first declaration's `convert` and `type` count.
        """
        if known := self._topics.get(name):
            rows, declared = known
            if not (schema is None or schema is declared or (declared is not None and _same(schema, declared))):
                self._pass.conflict(name)
            return rows
        # Names travel as UTF-8, and a request must find what the listing gave.
        if (valid := name.encode(errors="backslashreplace").decode()) != name:
            return self.topic(valid, schema, convert=convert, type=type)
        if len(self._topics) >= (limit := self.source.limits.columns):
            raise Fault(f"the file has more than {limit} topics; raise --max-columns", kind="limit-exceeded")
        rows = self._pass.declare(name, None if schema is None else pa.schema(schema), convert, type)
        self._topics[name] = rows, schema
        return rows

    def payloads(self, name: str, channel: Channel) -> Rows:
        """Returns a topic whose rows are bytes, which the plugin unspool-encoding-NAME of its channel decodes."""
        if name not in self._channels:
            rows = self.topic(name, channel.payload_schema(), convert=as_row, type=channel.schema_name)
            self._channels[name] = channel, rows
        first, rows = self._channels[name]
        if (channel.message_encoding, channel.schema) != (first.message_encoding, first.schema):
            self._pass.conflict(name)
        return rows

    def restartable(
        self, save: Callable[[], bytes] | None = None, restore: Callable[[bytes], object] | None = None
    ) -> None:
        """Says that the loop can start again before any record, which gives it splits, workers and resume.

        Call it once, after reading the file's header and right before ``while log.next()``. A loop that carries
        anything from one record to the next gives `save`, which returns all of that, and `restore`, which takes it
        back. A pass that starts later runs the loop from its top, and this call then restores and seeks.
        """
        if self._saver or (save is None) != (restore is None):
            raise TypeError("call log.restartable once, with both save and restore or with neither")
        self._saver = save or bytes
        header_bytes, (offset, state) = self.offset, self._pass.start()
        if state is not None:
            if restore:
                self._guarded("restore", lambda: restore(state))
            self.offset = (self._file or self._open()).seek(offset)
        self._record = None
        self._pause_at = self._pass.begin(header_bytes)

    def next(self) -> bool:
        """Begins a record, whose offset any error will name. It is false at the end of the file."""
        if self.offset == self._record:
            raise Fault("the decoder's loop read nothing of this record, and would never end")
        if self.offset >= self._pause_at:
            self._pause_at = self._pass.pause(self.offset)
        self._record = self.offset
        return self.offset < self.source.size

    def read(self, length: int) -> bytes:
        """Returns exactly `length` bytes, or raises EOFError. It is safe to give it a length straight from the file."""
        end = self.offset + length
        if length < 0 or end > self.source.size:
            raise self._out_of_range(length)
        if length > self.source.limits.record_bytes:
            raise self._too_long()
        self.offset = end
        return (self._file or self._open()).read(length)

    def unpack(self, layout: struct.Struct) -> tuple[Any, ...]:
        """Reads the values of a fixed layout."""
        return layout.unpack(self.read(layout.size))

    def line(self) -> bytes:
        """Returns the next line without its end. A last line that has none counts as cut."""
        limit = self.source.limits.record_bytes
        line = (self._file or self._open()).readline(limit + 1)
        self.offset += len(line)
        if not line.endswith(b"\n"):
            raise self._too_long() if len(line) > limit else self._out_of_range(1)
        return line[:-1].removesuffix(b"\r")

    def skip(self, length: int) -> None:
        """Skips bytes without reading them."""
        if length < 0 or self.offset + length > self.source.size:
            raise self._out_of_range(length)
        self.offset = (self._file or self._open()).seek(self.offset + length)

    def warn(self, warning: Fault | str) -> None:
        """Reports damage to the current record that the loop reads past. Text alone is corrupt-file."""
        self.source.warn(self._locate(Fault(warning) if isinstance(warning, str) else warning))

    def _save(self) -> bytes:
        assert self._saver
        return bytes(self._guarded("save", lambda save=self._saver: memoryview(save())))

    def _guarded(self, name: str, function: Callable[..., Any]) -> Any:
        """A failure here is the decoder's, so it must not pass for damage, nor be caught by the loop."""
        try:
            return function()
        except Exception as error:
            message = f"the {name} function of log.restartable fails: {as_fault(error).message}"
            self.source._call.fail(Fault(message, kind="plugin-crashed"))
            raise Stop from None

    def _open(self) -> io.BufferedReader:
        self._file = self.source._open(self._buffer_bytes)
        return self._file

    def _out_of_range(self, length: int) -> Exception:
        if length < 0:
            return Fault(f"a record cannot have {length} bytes")
        self._ran_out = True
        return EOFError()

    def _too_long(self) -> Fault:
        limit = self.source.limits.record_bytes
        return Fault(f"a record has more than {limit} bytes; raise --max-record-size", kind="limit-exceeded")

    def _run(self, loop: Loop) -> Fault | None:
        """Runs the loop, and returns why it ended before the file did."""
        try:
            result = loop(self)
        except Stop:
            return None
        except (Exception, SystemExit) as error:
            if self.source._call.stopped:
                return None
            return self._locate(cut_short() if self._is_cut(error) else as_fault(error))
        if result is not None:
            message = f"the decoder's loop returns a {type(result).__name__}; it must add its rows and return None"
            return Fault(message, kind="plugin-protocol")
        return self._locate(cut_short()) if self._ran_out else None

    def _is_cut(self, error: BaseException) -> bool:
        """Distinguishes the file's end from a payload's. Mistaking one for truncation would drop the rest."""
        if self._file or self._ran_out:
            return self._ran_out and isinstance(error, EOFError)
        return isinstance(error, EOFError) or (isinstance(error, struct.error) and self.source._call.ran_out)

    def _locate(self, fault: Fault) -> Fault:
        if fault.offset is None and fault.kind in (CORRUPT, "truncated-file", "limit-exceeded"):
            return Fault(fault.message, kind=fault.kind, offset=self._record, row=fault.row)
        return fault


def _same(one: Any, other: Any) -> bool:
    return bool(pa.schema(one).equals(pa.schema(other)))
