"""The two ways to a source's bytes: its path, and the host."""

import functools
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import grpc

from ._call import Call
from ._fault import STORAGE, Fault
from ._source import Limits, ReadCost, Source
from ._wire import PACKAGE, Message, messages, unpack_fault

_RANGE_BYTES = 2 << 20


def open_source(file: Message, call: Call, cleanup: ExitStack) -> Source:
    source, given = file.source, file.limits
    limits = Limits(given.record_bytes, given.chunk_bytes, given.expansion, given.nesting, given.columns)
    opened = Source(_store(source, call, cleanup), call, cleanup, dict(file.options), limits, file.cut_short)
    opened.growing, opened.resume_from = file.growing, getattr(file, "from")
    return opened


def _store(source: Message, call: Call, cleanup: ExitStack) -> "_Hosted | _Local":
    if source.HasField("host"):
        return _Hosted(source, call, cleanup)
    return _Local(os.fsdecode(source.path), os.fsdecode(source.name), source.size, call, cleanup)


@contextmanager
def _disk_errors(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise Fault(f"there is no file {path}", kind="source-not-found") from None
    except OSError as error:
        raise Fault(f"{path} cannot be read: {error.strerror}", kind=STORAGE) from None


class _Local:
    def __init__(self, path: str, name: str, size: int | None, call: Call, cleanup: ExitStack) -> None:
        with _disk_errors(path):
            self._descriptor = os.open(path, os.O_RDONLY)
            cleanup.callback(os.close, self._descriptor)
            self.size = os.fstat(self._descriptor).st_size if size is None else size
        self.name = name
        self.cost = ReadCost()
        self._path = path
        self._call = call
        self._cleanup = cleanup

    def read(self, offset: int, length: int, exact: bool = False) -> bytes:
        parts = []
        with _disk_errors(self._path):
            while length:
                part = os.pread(self._descriptor, length, offset)
                if not part:
                    raise Fault("the file became shorter while it was read; read it again", kind=STORAGE)
                parts.append(part)
                offset, length = offset + len(part), length - len(part)
        return b"".join(parts)

    def path(self) -> str:
        return self._path

    def sibling(self, name: str) -> "_Local":
        path = os.path.join(os.path.dirname(self._path), name)
        self._call.siblings.note(path)
        return _Local(path, name, None, self._call, self._cleanup)


class _Hosted:
    def __init__(self, source: Message, call: Call, cleanup: ExitStack) -> None:
        self.name = os.fsdecode(source.name)
        self.size: int = source.size
        self.cost = ReadCost(source.gap_bytes, source.reads_in_flight) if source.reads_in_flight > 0 else ReadCost()
        self._id = source.id
        self._channel = _connect(source.host.network, source.host.address)
        self._call = call
        self._cleanup = cleanup

    def read(self, offset: int, length: int, exact: bool = False) -> bytes:
        parts = []
        for start in range(offset, offset + length, _RANGE_BYTES):
            self._call.step()
            wanted = min(_RANGE_BYTES, offset + length - start)
            request = messages.ReadRangeRequest(source_id=self._id, offset=start, length=wanted, exact=exact)
            parts.append(self._ask("ReadRange", request, messages.ReadRangeResponse).data)
            if len(parts[-1]) < wanted:
                raise Fault("the source became shorter while it was read; read it again", kind=STORAGE)
        return b"".join(parts)

    def path(self) -> str:
        request = messages.SourceRequest(source_id=self._id)
        path: bytes = self._ask("GetPath", request, messages.SourceResponse).source.path
        return os.fsdecode(path)

    def sibling(self, name: str) -> "_Hosted | _Local":
        request = messages.SourceRequest(source_id=self._id, name=os.fsencode(name))
        return _store(self._ask("OpenSibling", request, messages.SourceResponse).source, self._call, self._cleanup)

    def _ask(self, method: str, request: Message, response_type: Message) -> Message:
        ask = self._channel.unary_unary(
            f"/{PACKAGE}.Sources/{method}", type(request).SerializeToString, response_type.FromString
        )
        try:
            response = ask(request)
        except grpc.RpcError as error:
            raise Fault(f"the host does not serve the source: {error.details()}", kind=STORAGE) from None
        if response.HasField("error"):
            raise unpack_fault(response.error)
        return response


@functools.cache
def _connect(network: str, address: str) -> grpc.Channel:
    target = f"unix:{address}" if network == "unix" else address
    # Some versions would send the socket's path as the authority, which is not a valid one.
    return grpc.insecure_channel(target, [("grpc.default_authority", "localhost"), ("grpc.enable_http_proxy", 0)])
