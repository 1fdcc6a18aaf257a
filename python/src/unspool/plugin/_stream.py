"""The data connection: length-prefixed messages, and an Arrow stream for each topic."""

import array
import socket
import struct
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ._call import Call
from ._fault import Fault, Stop
from ._wire import Message, messages, pack_fault

_LENGTH = struct.Struct("<I")


class Connection:
    def __init__(self, peer: socket.socket, call: Call) -> None:
        self.call = call
        self.rows = 0
        self._peer = peer

    def receive_request(self) -> Message:
        (length,) = _LENGTH.unpack(self._receive(_LENGTH.size))
        return messages.ReadRequest.FromString(self._receive(length))

    def receive_batch(self) -> pa.RecordBatch:
        """Takes the payloads that follow a request to an encoding."""
        schema = pa.ipc.read_schema(self._receive_arrow())
        return pa.ipc.read_record_batch(self._receive_arrow(), schema)

    def _receive_arrow(self) -> pa.Buffer:
        (length,) = _LENGTH.unpack(self._receive(_LENGTH.size))
        return pa.py_buffer(self._receive(messages.Frame.FromString(self._receive(length)).arrow_bytes))

    def _receive(self, length: int) -> bytes:
        data = bytearray()
        while len(data) < length:
            if not (part := self._peer.recv(min(length - len(data), 1 << 20))):
                raise ConnectionResetError
            data += part
        return bytes(data)

    def await_close(self) -> None:
        """Takes the host's credit, and cancels the call when the host closes."""
        try:
            while True:
                (length,) = _LENGTH.unpack(self._receive(_LENGTH.size))
                self.call.credit = messages.Credit.FromString(self._receive(length)).bytes
        except OSError:
            pass
        finally:
            self.call.cancel()

    def send(self, body: pa.Buffer | None = None, **content: Any) -> None:
        frame = messages.Frame(bytes_read=self.call.take_bytes_read(), **content).SerializeToString()
        try:
            self._peer.sendall(_LENGTH.pack(len(frame)) + frame)
            if body is not None:
                self._peer.sendall(body)
        except OSError:
            self.call.cancel()
            raise Stop from None


class TopicStream:
    """The `Sink` of one topic of a connection."""

    def __init__(self, connection: Connection, index: int, read: Message, batch_bytes: int) -> None:
        self._connection = connection
        self._index = index
        self._read = read
        self._batch_bytes = batch_bytes
        self._schema: pa.Schema | None = None
        self._next_row = 0

    def warn(self, warning: Fault | str) -> None:
        self._connection.call.step()
        fault = Fault(warning) if isinstance(warning, str) else warning
        self._connection.send(topic=self._index, warning=pack_fault(fault))

    def write(
        self, values: pa.RecordBatch | pa.Table, *, log_time: Any = None, publish_time: Any = None, rows: Any = None
    ) -> None:
        self._connection.call.step()
        if not isinstance(values, pa.RecordBatch | pa.Table):
            raise self._breach(f"a {type(values).__name__}, and not a pyarrow RecordBatch or Table")
        if rows is None:
            count = values.num_rows if values.num_columns or log_time is None else len(log_time)
            rows = range(self._next_row, self._next_row + count)
        table = self._with_roles(values, rows, log_time, publish_time)
        if not table.num_rows:
            return
        if self._schema is None:
            self._schema = table.schema
            self._send(table.schema.serialize())
        elif not table.schema.equals(self._schema):
            raise self._breach("batches that differ in their columns or types; build each from the listed schema")
        self._next_row = table.column(table.num_columns - 1)[-1].as_py() + 1
        max_rows = max(1, table.num_rows * 2 * self._batch_bytes // table.nbytes)
        for batch in table.to_batches(max_chunksize=min(max_rows, table.num_rows)):
            for message in _encode(batch):
                self._send(message)
            self._connection.rows += batch.num_rows

    def _with_roles(self, values: pa.RecordBatch | pa.Table, rows: Any, log_time: Any, publish_time: Any) -> pa.Table:
        """Returns the values, the times that the host asks for and, last, the row numbers."""
        roles = [("log_time", log_time, pa.int64())] if self._read.log_time else []
        roles += [("publish_time", publish_time, pa.int64())] if self._read.publish_time else []
        fields, columns = list(values.schema), list(values.columns)
        for role, numbers, type_ in [*roles, ("row_number", rows, pa.uint64())]:
            if numbers is None:
                raise self._breach(f"a batch without the {role} that the topic is listed with")
            try:
                columns.append(_integers(numbers, type_))
            except (pa.ArrowException, TypeError, OverflowError) as error:
                raise self._breach(f"a {role} that is not of whole numbers: {error}") from None
            fields.append(pa.field(f"_{role}", type_, metadata={"unspool.role": role}))
            if len(columns[-1]) != len(columns[0]):
                raise self._breach(f"{len(columns[0])} rows with {len(columns[-1])} values of {role}")
        return pa.Table.from_arrays(columns, schema=pa.schema(fields))

    def _send(self, message: pa.Buffer) -> None:
        self._connection.call.step()
        self._connection.send(message, topic=self._index, arrow_bytes=message.size)

    def _breach(self, what: str) -> Fault:
        return Fault(f"for {self._read.topic} the decoder writes {what}", kind="plugin-protocol")


def _integers(numbers: Any, type_: pa.DataType) -> pa.Array | pa.ChunkedArray:
    if isinstance(numbers, range | list | tuple | array.array):
        packed = array.array("Q" if type_ == pa.uint64() else "q", numbers)
        return pa.Array.from_buffers(type_, len(packed), [None, pa.py_buffer(packed)])
    column = numbers if isinstance(numbers, pa.Array | pa.ChunkedArray) else pa.array(numbers)
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("ns", column.type.tz))
    return column.cast(type_)


def _encode(batch: pa.RecordBatch) -> Iterator[pa.Buffer]:
    if not any(map(_has_dictionary, batch.schema.types)):
        yield batch.serialize()
        return
    # Only a stream writer encodes dictionaries. Each batch replaces those of the one before.
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, batch.schema) as writer:
        writer.write_batch(batch)
    for message in pa.ipc.MessageReader.open_stream(stream.getvalue()):
        if message.type != "schema":
            yield message.serialize()


def _has_dictionary(type_: pa.DataType) -> bool:
    type_ = getattr(type_, "storage_type", type_)
    return pa.types.is_dictionary(type_) or any(_has_dictionary(type_.field(i).type) for i in range(type_.num_fields))
