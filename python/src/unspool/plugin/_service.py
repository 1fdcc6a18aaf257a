"""Answers the host's calls with a decoder."""

import os
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

import grpc

from ._call import Call
from ._channel import Channel, actual_encoding, channel_of, remedies
from ._decoder import Attachment, Decoder, Position, Request, Split, Topic
from ._fault import TRUNCATED, Fault, Stop, as_fault
from ._listings import Listing, Listings
from ._records import Records
from ._source import Source
from ._stores import open_source
from ._stream import Connection, TopicStream
from ._wire import Message, messages, pack_fault, pack_window

_BATCH_BYTES = 1 << 20


class Service:
    def __init__(self, decoder: Decoder, data_address: str) -> None:
        self._decoder = decoder
        self._listings = Listings(decoder)
        self._hello = messages.HelloResponse(
            format=_pack_format(decoder), data=messages.Address(network="unix", address=data_address)
        )
        self._lock = threading.Lock()
        self._source_ids: dict[Call, str] = {}

    def hello(self, request: Message, context: grpc.ServicerContext) -> Message:
        return self._hello

    def probe(self, request: Message, context: grpc.ServicerContext) -> Message:
        probe = self._decoder.format.probe
        try:
            verdict = probe(os.fsdecode(request.name), request.head) if probe else None
        except BaseException as error:  # Some parsers call sys.exit.
            return messages.ProbeResponse(error=pack_fault(as_fault(error)))
        return messages.ProbeResponse(mine=bool(verdict), not_mine=verdict is not None and not verdict)

    def list_topics(self, request: Message, context: grpc.ServicerContext) -> Message:
        response = messages.ListTopicsResponse()

        def work(source: Source, listing: Listing) -> None:
            for topic in listing.topics.values():
                response.topics.append(_pack_topic(topic))
                if channel := None if topic.error else channel_of(topic.schema):
                    _offer_payloads(response.topics[-1], channel, source, "encoding" in self._decoder.format.options)
            response.warnings.extend(map(pack_fault, listing.warnings))
            response.siblings.extend(listing.siblings.names())
            if listing.position:
                response.position.CopyFrom(_pack_position(listing.position))
            if request.wants_index:
                response.index = self._listings.index_to_keep(source, listing)

        return self._answer(request.file, context, response, work)

    def list_splits(self, request: Message, context: grpc.ServicerContext) -> Message:
        response = messages.ListSplitsResponse()

        def work(source: Source, listing: Listing) -> None:
            response.splits.extend(map(_pack_split, self._decoder.splits(source, listing.readable(request.topic))))

        return self._answer(request.file, context, response, work)

    def list_extras(self, request: Message, context: grpc.ServicerContext) -> Message:
        response = messages.ListExtrasResponse()

        def work(source: Source, listing: Listing) -> None:
            for extra in self._decoder.extras(source):
                if isinstance(extra, Attachment):
                    response.attachments.append(_pack_attachment(extra))
                else:
                    response.metadata.add(name=extra.name, values={str(k): str(v) for k, v in extra.values.items()})

        return self._answer(request.file, context, response, work)

    def get_progress(self, request: Message, context: grpc.ServicerContext) -> Message:
        with self._lock:
            calls = [call for call, source_id in self._source_ids.items() if source_id == request.source_id]
        return messages.GetProgressResponse(mark=sum(call.mark() for call in calls))

    def read(self, peer: socket.socket) -> None:
        """Serves one data connection. If the host closes it early, there is nobody to tell."""
        connection = Connection(peer, Call())
        with peer, suppress(OSError, Stop):
            request = connection.receive_request()
            connection.call.credit, connection.call.workers = request.credit.bytes, request.workers
            watcher = threading.Thread(target=connection.await_close, daemon=True)
            watcher.start()
            try:
                failure = self._run(request.file, connection.call, lambda *file: self._read(request, connection, *file))
                siblings = connection.call.siblings.names()
                connection.send(end=messages.End(error=pack_fault(failure), rows=connection.rows, siblings=siblings))
            finally:
                with suppress(OSError):
                    peer.shutdown(socket.SHUT_RDWR)
                watcher.join()

    def _read(self, request: Message, connection: Connection, source: Source, listing: Listing) -> None:
        batch_bytes = request.batch_bytes or _BATCH_BYTES
        reads = [
            (_unpack_read(read, listing, batch_bytes), TopicStream(connection, index, read, batch_bytes))
            for index, read in enumerate(request.topics)
        ]
        connection.call.file = request.file.SerializeToString()
        self._decoder.read_topics(source, reads)
        for warning in connection.call.take_warnings():
            for _, out in reads:
                out.warn(warning)

    def _answer(
        self, file: Message, context: grpc.ServicerContext, response: Message, work: Callable[[Source, Listing], None]
    ) -> Message:
        call = Call()
        if not context.add_callback(call.cancel):
            call.cancel()
        if failure := self._run(file, call, work):
            response = type(response)(error=pack_fault(failure))
        response.bytes_read = call.take_bytes_read()
        return response

    def _run(self, file: Message, call: Call, work: Callable[[Source, Listing], None]) -> Fault | None:
        """Does one call's work on a file, and returns its failure."""
        with self._lock:
            self._source_ids[call] = file.source.id
        try:
            with ExitStack() as cleanup:
                source = open_source(file, call, cleanup)
                work(source, self._listings.get(file, source))
                call.step()
        except BaseException as error:  # Some parsers call sys.exit.
            if call.stopped:
                return call.failure or Fault("the host canceled the call", kind="canceled")
            fault = as_fault(error)
            # That kind is only for warnings, and this call has no result to warn about.
            return Fault(fault.message, offset=fault.offset) if fault.kind == TRUNCATED else fault
        finally:
            with self._lock:
                del self._source_ids[call]
        return None


def _pack_format(decoder: Decoder) -> Message:
    format_ = decoder.format
    optional = ("splits", "index", "extras")
    capabilities = [name for name in optional if getattr(type(decoder), name) is not getattr(Decoder, name)]
    if format_.resume and isinstance(decoder, Records):
        capabilities.append("restart-points")
    return messages.FormatDescriptor(
        name=format_.name,
        version=format_.version,
        summary=format_.summary,
        extensions=format_.extensions,
        magic=format_.magic,
        table=format_.table,
        optional_slash=format_.optional_slash,
        options=[
            messages.Option(name=name, help=text, kind=format_.option_kinds.get(name, ""))
            for name, text in format_.options.items()
        ],
        capabilities=capabilities + (["probe"] if format_.probe else []) + (["resume"] if format_.resume else []),
    )


def _pack_topic(topic: Topic) -> Message:
    return messages.Topic(
        name=topic.name,
        type=topic.type,
        encoding=topic.encoding,
        schema=None if topic.schema is None else topic.schema.serialize().to_pybytes(),
        error=pack_fault(topic.error),
        rows=topic.rows,
        has_log_time=topic.has_log_time,
        has_publish_time=topic.has_publish_time,
        log_span=pack_window(topic.log_span),
        exact_span=topic.exact_span,
        recording_start=topic.recording_start,
        clock=topic.clock and messages.Clock(kind="schema_field", field=topic.clock[0], unit=topic.clock[1]),
    )


def _offer_payloads(topic: Message, channel: Channel, source: Source, can_rename: bool) -> None:
    """Lists a topic as one that only an encoding's plugin can decode."""
    stored = channel.message_encoding
    topic.encoding = actual = actual_encoding(stored, source.options)
    topic.channels.add(topic=topic.name, **vars(channel))
    topic.ClearField("schema")
    cause = f'there is no decoder for "{actual}" messages; {remedies(stored, actual, can_rename)}'
    topic.error.CopyFrom(pack_fault(Fault(f"{topic.name} cannot be decoded: {cause}", kind="unsupported-encoding")))


def _pack_position(position: Position) -> Message:
    witness = [messages.Range(start=span.start, end=span.stop) for span in position.witness]
    return messages.Position(state=position.state, offset=position.offset, closed=position.closed, witness=witness)


def _pack_attachment(attachment: Attachment) -> Message:
    fields = dict(vars(attachment))
    content = fields.pop("content")
    if isinstance(content, range):
        return messages.Attachment(offset=content.start, size=len(content), **fields)
    return messages.Attachment(data=bytes(content), **fields)


def _pack_split(split: Split) -> Message:
    return messages.Split(
        rows=messages.Range(start=split.rows.start, end=split.rows.stop),
        bytes=[messages.Range(start=span.start, end=span.stop) for span in split.bytes],
        log_time=pack_window(split.log_span),
        publish_time=pack_window(split.publish_span),
    )


def _unpack_read(read: Message, listing: Listing, batch_bytes: int) -> Request:
    topic, columns, rows = listing.readable(read.topic), None, None
    if topic.schema is not None and read.HasField("fields") and all(path.names for path in read.fields.paths):
        wanted = {path.names[0] for path in read.fields.paths}
        columns = [name for name in topic.schema.names if name in wanted]
    if read.HasField("rows"):
        rows = list(map(range, read.rows.edges[::2], read.rows.edges[1::2]))
    return Request(topic, columns, rows, batch_bytes)
