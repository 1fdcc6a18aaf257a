"""Answers the host's calls with an encoding."""

import functools
import socket
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import grpc
import pyarrow as pa

from ._call import Call
from ._channel import Channel
from ._columns import MISFITS, build, detach, infer
from ._encoding import Decode, Encoding
from ._fault import CORRUPT, Fault, Stop, as_fault
from ._stream import Connection, TopicStream
from ._wire import Message, messages, pack_fault

_UNSUPPORTED = "unsupported-encoding"
_BATCH_BYTES = 1 << 20
_STEP_ROWS = 4096
_MAX_WARNINGS = 100
_DECLARE = "the encoding should declare a schema"


class _Codec(NamedTuple):
    schema: pa.Schema | None
    decode: Decode


class EncodingService:
    def __init__(self, encoding: Encoding, data_address: str) -> None:
        self._encoding = encoding
        self._address = messages.Address(network="unix", address=data_address)
        self._parse_packed = functools.lru_cache(256)(self._parse)
        self._lock = threading.Lock()
        self._calls: set[Call] = set()

    def hello(self, request: Message, context: grpc.ServicerContext) -> Message:
        name, version, summary = self._encoding.name, self._encoding.version, self._encoding.summary
        descriptor = messages.FormatDescriptor(name=name, version=version, summary=summary, capabilities=["encoding"])
        return messages.HelloResponse(format=descriptor, data=self._address)

    def get_progress(self, request: Message, context: grpc.ServicerContext) -> Message:
        with self._lock:
            return messages.GetProgressResponse(mark=sum(call.steps for call in self._calls))

    def parse_schema(self, request: Message, context: grpc.ServicerContext) -> Message:
        try:
            schema, decode = self._codec(request.channel)
            if schema is None and not request.sampled:
                return messages.ParseSchemaResponse(wants_sample=True)
            if schema is None:
                schema = _infer(decode, request.sample)
            return messages.ParseSchemaResponse(schema=schema.serialize().to_pybytes())
        except BaseException as error:  # Some parsers call sys.exit.
            fault = as_fault(error)
            kind = _UNSUPPORTED if fault.kind == CORRUPT else fault.kind
            return messages.ParseSchemaResponse(error=pack_fault(Fault(fault.message, kind=kind)))

    def read(self, peer: socket.socket) -> None:
        """Decodes the batch of one data connection. If the host closes it early, there is nobody to tell."""
        connection = Connection(peer, Call())
        with peer, suppress(OSError, Stop):
            request, batch, failure = connection.receive_request(), connection.receive_batch(), None
            with self._lock:
                self._calls.add(connection.call)
            try:
                decoders = {channel.id: self._codec(channel).decode for channel in request.decoding.channels}
                out = TopicStream(connection, 0, request.topics[0], request.batch_bytes or _BATCH_BYTES)
                _Decoding(request, batch, out, connection.call).run(decoders)
            except (Exception, SystemExit) as error:
                failure = as_fault(error)
            finally:
                with self._lock:
                    self._calls.remove(connection.call)
            connection.send(end=messages.End(error=pack_fault(failure), rows=connection.rows))

    def _codec(self, channel: Message) -> _Codec:
        return self._parse_packed(channel.SerializeToString(deterministic=True))

    def _parse(self, packed: bytes) -> _Codec:
        schema, decode = self._encoding.schema, self._encoding.decode
        if self._encoding.parse:
            stored = messages.Channel.FromString(packed)
            channel = Channel(
                stored.message_encoding,
                schema_name=stored.schema_name,
                schema_encoding=stored.schema_encoding,
                schema=stored.schema,
                metadata=dict(stored.metadata),
            )
            parsed = self._encoding.parse(channel)
            schema, decode = parsed if isinstance(parsed, tuple) else (schema, parsed)
        if not callable(decode):
            raise TypeError(f"parse returns a {type(decode).__name__}, and not the function that decodes a payload")
        return _Codec(None if schema is None else pa.schema(schema), decode)


def _as_damage(error: Exception) -> Fault:
    """Raises what is no fault of the payload."""
    fault = as_fault(error)
    if fault.kind not in (CORRUPT, "truncated-file"):
        raise fault
    return fault


def _infer(decode: Decode, sample: Sequence[bytes]) -> pa.Schema:
    rows, damage = [], None
    for payload in sample:
        try:
            row = decode(payload)
        except Exception as error:
            damage = damage or _as_damage(error)  # A read reports it.
            continue
        if not isinstance(row, Mapping):
            raise Fault(f"a row is a {type(row).__name__}; decode must return a dict, or {_DECLARE}")
        rows.append(detach(dict(row))[0])
    if damage and not rows:
        raise Fault(f"none of its first payloads fits: {damage.message}")
    try:
        return infer(pa.schema([]), rows)
    except MISFITS as error:
        raise Fault(f"its rows fit no one schema ({error}); {_DECLARE}") from None


class _Decoding:
    """Turns one batch of payloads into rows."""

    def __init__(self, request: Message, batch: pa.RecordBatch, out: TopicStream, call: Call) -> None:
        self._topic = request.topics[0].topic
        self._schema = pa.ipc.read_schema(pa.py_buffer(request.decoding.schema))
        self._names = self._schema.names
        self._known = frozenset(self._names)
        self._batch = batch
        self._out = out
        self._call = call
        self._misfits = 0
        self._warned_of_fields = False

    def run(self, decoders: Mapping[int, Decode]) -> None:
        payloads = self._batch.column("data").to_pylist()
        several = len(decoders) > 1
        channels = self._batch.column("channel").to_pylist() if several else list(decoders) * len(payloads)
        first, rows = 0, list[tuple[Any, ...]]()
        for i, (channel, payload) in enumerate(zip(channels, payloads, strict=True)):
            self._call.steps += 1
            try:
                rows.append(self._as_tuple(decoders[channel](payload)))
            except Exception as error:
                self._write(first, rows)
                self._warn_of(i, _as_damage(error).message)
                first, rows = i + 1, []
            if len(rows) == _STEP_ROWS:
                self._write(first, rows)
                first, rows = i + 1, []
        self._write(first, rows)

    def _as_tuple(self, row: Any) -> tuple[Any, ...]:
        if row is None:
            raise Fault("decode returns None")
        if not isinstance(row, dict | Mapping):
            return tuple(detach(tuple(row))[0])
        if not self._warned_of_fields and not row.keys() <= self._known:
            self._warned_of_fields = True
            extra = ", ".join(str(name) for name in row if name not in self._known)
            message = (
                f"{self._topic} has fields that its schema lacks, which are left out: {extra}; {_DECLARE} with them"
            )
            self._out.warn(Fault(message, kind="unread-fields"))
        return tuple(detach(tuple(map(row.get, self._names)))[0])

    def _write(self, first: int, rows: list[tuple[Any, ...]]) -> None:
        """Sends the rows that fit the schema, and halves the rest until each misfit is alone."""
        if not rows:
            return
        try:
            values = build(self._schema, rows)
        except MISFITS as error:
            if half := len(rows) // 2:
                self._write(first, rows[:half])
                self._write(first + half, rows[half:])
            else:
                self._warn_of(first, str(error))
            return
        part = self._batch.slice(first, len(rows))
        times = {name: part.column(name) for name in ("log_time", "publish_time") if name in part.schema.names}
        self._out.write(values, rows=part.column("row_number"), **times)

    def _warn_of(self, index: int, cause: str) -> None:
        self._misfits += 1
        if self._misfits <= _MAX_WARNINGS:
            row = self._batch.column("row_number")[index].as_py()
            more = "; further such rows of its batch get no warning" if self._misfits == _MAX_WARNINGS else ""
            self._out.warn(Fault(f"row {row} of {self._topic} does not fit its schema: {cause}{more}", row=row))
