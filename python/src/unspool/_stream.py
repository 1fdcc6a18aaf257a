"""The host's Arrow stream as a reader that cannot end early without raising."""

import contextlib
import copy
import io
import struct
from collections.abc import Iterator

import pyarrow as pa

from ._errors import UnspoolError
from ._host import Host
from ._reply import Reply

# An IPC stream ends with a message length of zero.
_END = bytes(4)
_PREFIX_BYTES = 8
# A host that takes the arena starts with a greeting, and then gives the size and offset of each piece of the stream.
_GREETING = b"unspool1"
_HEADER = struct.Struct("<qq")
_INLINE = -1


class Reader(pa.ipc.RecordBatchStreamReader):  # type: ignore[misc]
    """A `pyarrow.RecordBatchReader` whose `close` ends the host.

    The checks are in the file beneath it, since DuckDB and Polars use the C++ reader and call no method of this class.
    """

    def __init__(self, host: Host | Reply) -> None:
        self._output = _Output(host)
        super().__init__(pa.PythonFile(self._output, mode="r"))

    def close(self) -> None:
        self._output.abandon()


class _Output(io.RawIOBase):
    """The host's stdout, which reports EOF only if the host succeeded. It lives as long as anything reads from it."""

    def __init__(self, host: Host | Reply) -> None:
        self._host = host
        self._complete = False
        self._in_pieces: bool | None = None  # Unknown until the first byte.
        self._left_in_piece = 0
        # Raised by every later read, which would otherwise look like the end. Only copies are raised: a traceback
        # leads back here through C++, where the collector cannot follow.
        self._failure: UnspoolError | None = None

    def readable(self) -> bool:
        return True

    def abandon(self) -> None:
        self._failure = self._failure or UnspoolError("canceled", "the reader was closed before its end")
        self._host.stop()

    def read(self, size: int = -1) -> bytes:
        return bytes(self.read_buffer(size))

    def read_buffer(self, size: int) -> pa.Buffer:
        """Return shared memory or Arrow's own, which are aligned and reused. pyarrow prefers this method to `read`."""
        self._host.check_owner()
        if self._complete:
            return pa.allocate_buffer(0)
        with self._ending_on_failure():
            buffer, stdout = self._next(size), self._host.stdout
            cut = len(buffer) < size
            # Nobody reads past the end marker, so the exit status has to be known before the marker is handed on.
            if cut or (size <= _PREFIX_BYTES and bytes(buffer).endswith(_END) and not stdout.peek(1)):
                self._host.finish()
                if cut:
                    raise UnspoolError("host-failed", "the `unspool` process ended its output too early")
                self._complete = True
            self._host.warn()
            return buffer

    def _next(self, size: int) -> pa.Buffer:
        """Return the next bytes of the stream, or fewer if it was cut. pyarrow asks for each body in one read."""
        stdout, arena = self._host.stdout, self._host.arena
        if self._in_pieces is None:
            self._in_pieces = stdout.peek(1)[:1] == _GREETING[:1] and stdout.read(len(_GREETING)) == _GREETING
        if arena and self._in_pieces and size:
            if not self._left_in_piece:
                if len(header := stdout.read(_HEADER.size)) < _HEADER.size:
                    return pa.allocate_buffer(0)
                self._left_in_piece, offset = _HEADER.unpack(header)
                if offset != _INLINE and size == self._left_in_piece:
                    self._left_in_piece = 0
                    return arena.take(offset, size)
                if offset != _INLINE:
                    raise UnspoolError("host-failed", "the `unspool` process sent a batch of the wrong size")
            self._left_in_piece -= size
        buffer = pa.allocate_buffer(size)
        count = stdout.readinto(buffer)
        return buffer if count == size else buffer.slice(0, count)

    @contextlib.contextmanager
    def _ending_on_failure(self) -> Iterator[None]:
        if self._failure:
            raise copy.copy(self._failure)
        try:
            yield
        except BaseException as error:
            if self._failure:  # Another thread closed the reader meanwhile.
                raise copy.copy(self._failure) from None
            if isinstance(error, UnspoolError):
                self._failure = copy.copy(error)
            else:
                self._failure = UnspoolError("canceled", f"the read was ended by {type(error).__name__}")
            self._host.stop()
            raise
