"""Calls to a server's Flight address."""

import io
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
from pyarrow import flight

from ._errors import UnspoolError, UnspoolWarning
from ._reply import OnCancel, Pieces

# This module is imported by the first call, which starts gRPC's threads. A forked child lacks them, and would hang.
_OWNER = os.getpid()


def call(url: str, token: str | None, name: str, request: Mapping[str, Any], on_cancel: OnCancel) -> Pieces:
    if os.getpid() != _OWNER:
        remedy = "connect to the address of the server's --http-listen, or start workers by spawn"
        raise UnspoolError("invalid-request", f"gRPC cannot be used in a child forked after its first use; {remedy}")
    options = flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {token}".encode())] if token else [])
    trailers, command = _Trailers(), json.dumps(request).encode()
    try:
        with flight.connect(url, middleware=[trailers]) as client:
            if name == "topics":
                entries = [json.loads(info.app_metadata) for info in client.list_flights(command, options)]
                for entry in entries:
                    yield from _warnings(entry)
                yield json.dumps(entries).encode()
            else:
                stream = client.do_get(flight.Ticket(command), options)
                on_cancel(stream.cancel)
                yield from _as_ipc(stream)
    except flight.FlightUnauthenticatedError as error:
        raise UnspoolError("unauthenticated", f"{url} needs its token; give it to `connect` as token=") from error
    except (pa.ArrowException, flight.FlightError, OSError) as error:
        if details := trailers.seen.get("unspool-error-bin"):
            raise UnspoolError._from_json(json.loads(details[0])["error"]) from None
        raise UnspoolError("host-failed", f"the call to {url} failed: {error}") from error


def _as_ipc(stream: flight.FlightStreamReader) -> Pieces:
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, stream.schema) as writer:
        for chunk in stream:
            if chunk.app_metadata:
                yield from _warnings(json.loads(chunk.app_metadata.to_pybytes()))
            if chunk.data.num_rows:
                writer.write_batch(chunk.data)
                yield sink.getvalue()
                sink.seek(0)
                sink.truncate()
    yield sink.getvalue()


def _warnings(metadata: Mapping[str, Any]) -> Iterator[UnspoolWarning]:
    return map(UnspoolWarning._from_json, metadata.get("warnings", ()))


class _Trailers(flight.ClientMiddlewareFactory):  # type: ignore[misc]
    def __init__(self) -> None:
        self.seen: dict[str, list[Any]] = {}

    def start_call(self, info: object) -> flight.ClientMiddleware:
        return _Recorder(self.seen)


class _Recorder(flight.ClientMiddleware):  # type: ignore[misc]
    def __init__(self, seen: dict[str, list[Any]]) -> None:
        self._seen = seen

    def received_headers(self, headers: Mapping[str, list[Any]]) -> None:
        self._seen.update(headers)
