"""The file that a decoder reads, wherever it is stored."""

import copy
import io
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from ._call import Call
from ._fault import Fault

if TYPE_CHECKING:
    from ._decoder import Position

BUFFER_BYTES = 1 << 20
_MAX_MERGED_BYTES = 1 << 20


@dataclass(frozen=True)
class Limits:
    """The user's bounds on what a file may demand. Passing one is a `Fault` of the kind limit-exceeded."""

    record_bytes: int
    chunk_bytes: int
    expansion: int
    nesting: int
    columns: int


@dataclass(frozen=True)
class ReadCost:
    """What reading a source in many small pieces costs. The defaults are a disk's."""

    gap_bytes: int = 4 << 10
    """How many bytes take as long to read as one more read does."""
    in_flight: int = 1
    """How many reads should be under way at once."""


class Store(Protocol):
    """Where a source's bytes are. Its methods fail only with a `Fault`."""

    name: str
    size: int
    cost: ReadCost

    def read(self, offset: int, length: int, exact: bool = False) -> bytes:
        """Returns that range, which lies within the size. With `exact`, nothing is fetched ahead."""

    def path(self) -> str: ...

    def sibling(self, name: str) -> "Store": ...


class Source:
    """A file, local or remote, and already unpacked if it came in gzip or zstd.

    The SDK makes one for each call of the decoder. It and all that it returns last until that call ends.
    """

    def __init__(
        self, store: Store, call: Call, cleanup: ExitStack, options: Mapping[str, str], limits: Limits, cut_short: bool
    ) -> None:
        self.name = store.name
        """The file's name, without its folder."""
        self.size = store.size
        """The length to read, even if the file has grown since."""
        self.read_cost = store.cost
        """What `read_pieces` goes by, to weigh against reading everything."""
        self.options = options
        """The user's --option values, for the keys that the format declares."""
        self.limits = limits
        self.cut_short = cut_short
        """The host knows, and has warned, that the end is missing. Leave out a last record that may not be whole."""
        self.index = b""
        """In `Decoder.topics`: empty, or what `Decoder.index` gave for this file. Ignore one that does not fit."""
        self.growing = False
        """The file is still written to. List it up to its last whole record, with no warning of the unfinished end."""
        self.resume_from = b""
        """Of a growing file: empty, or the `Position.state` to go on from."""
        self._position: Position | None = None
        self._store = store
        self._call = call
        self._cleanup = cleanup

    def open(self) -> io.BufferedReader:
        """Returns a new seekable binary file. Of a remote source it fetches only what is read."""
        return self._open(BUFFER_BYTES)

    def path(self) -> str:
        """Returns a local path that ends in the file's name. The host downloads a remote source for it."""
        self._call.step()
        try:
            path = self._store.path()
        except Fault as failure:
            raise self._call.fail(failure) from None
        if os.path.basename(path) == self.name:
            return path
        # Many parsers go by the extension, which a temporary copy lacks.
        link = os.path.join(self._cleanup.enter_context(tempfile.TemporaryDirectory()), os.path.basename(self.name))
        os.symlink(os.path.abspath(path), link)
        return link

    def read_at(self, offset: int, length: int) -> bytes:
        """Returns a range of bytes, which is shorter only at the end of the file."""
        _check_range(offset, length)
        data = self._read(offset, length, exact=False)
        self._call.unreported_bytes += len(data)
        return data

    def read_pieces(self, pieces: Iterable[tuple[int, int]]) -> list[bytes]:
        """Is `read_at` for many pairs of offset and length, and fetches nothing ahead of them.

        Neighbours in rising order share a read, and a remote file has many reads in flight.
        """
        runs: list[list[range]] = []
        for offset, length in pieces:
            _check_range(offset, length)
            piece = range(offset, offset + length)
            is_near = runs and 0 <= offset - runs[-1][-1].stop <= self.read_cost.gap_bytes
            if is_near and piece.stop - runs[-1][0].start <= _MAX_MERGED_BYTES:
                runs[-1].append(piece)
            else:
                runs.append([piece])

        def read(run: list[range]) -> tuple[int, list[bytes]]:
            start = run[0].start
            data = self._read(start, run[-1].stop - start, exact=True)
            return len(data), [data[piece.start - start : piece.stop - start] for piece in run]

        with ThreadPoolExecutor(self.read_cost.in_flight) as pool:
            results = list(pool.map(read, runs))
        self._call.unreported_bytes += sum(length for length, _ in results)
        return [part for _, parts in results for part in parts]

    def _read(self, offset: int, length: int, exact: bool) -> bytes:
        self._call.step()
        length = min(length, self.size - offset)
        if length <= 0:
            return b""
        try:
            return self._store.read(offset, length, exact)
        except Fault as failure:
            raise self._call.fail(failure) from None

    def sibling(self, name: str) -> "Source":
        """Returns a file of the same folder, or raises a `Fault` of the kind source-not-found."""
        if name in ("", ".", "..") or "/" in name or "\0" in name:
            raise Fault(f"{name!r} is not the name of a file in the same folder", kind="source-not-found")
        try:
            store = self._store.sibling(name)
        except Fault as failure:
            if failure.kind != "source-not-found":
                self._call.fail(failure)
            raise
        return Source(store, self._call, self._cleanup, self.options, self.limits, cut_short=False)

    def progress(self) -> None:
        """Tells the host that long work advances, and ends that work if the call was canceled."""
        self._call.step()

    def warn(self, warning: Fault | str) -> None:
        """Reports damage that the decoder reads past. Text alone is corrupt-file."""
        self._call.warn(Fault(warning) if isinstance(warning, str) else warning)

    def reach(self, position: "Position") -> None:
        """Tells where the listed rows of a growing file end."""
        self._position = position

    def _depend_on(self, siblings: Iterable[str]) -> None:
        """Notes the siblings that a pass in another process has asked for."""
        for name in siblings:
            with suppress(Fault):
                self.sibling(name)

    def _open(self, buffer_bytes: int) -> io.BufferedReader:
        return self._cleanup.enter_context(io.BufferedReader(_RawFile(self), buffer_bytes))

    @contextmanager
    def _scope(self) -> Iterator["Source"]:
        """Gives the same source, whose buffers last only for one of a call's many passes."""
        scoped = copy.copy(self)
        with ExitStack() as scoped._cleanup:
            yield scoped


def _check_range(offset: int, length: int) -> None:
    if offset < 0 or length < 0:
        raise Fault(f"{length} bytes at offset {offset} are not in any file")


class _RawFile(io.RawIOBase):
    def __init__(self, source: Source) -> None:
        self.name = source.name
        self.mode = "rb"
        self._source = source
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        offset += (0, self._offset, self._source.size)[whence]
        if offset < 0:
            raise OSError(f"cannot seek to offset {offset}")
        self._offset = offset
        self._source._call.ran_out = False
        return offset

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        data = self._source.read_at(self._offset, len(view))
        view[: len(data)] = data
        self._offset += len(data)
        self._source._call.ran_out = not data
        return len(data)

    def readall(self) -> bytes:
        data = self._source.read_at(self._offset, self._source.size)
        self._offset += len(data)
        return data
