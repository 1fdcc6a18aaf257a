"""Calls to a server's HTTP address. Nothing outlives a call, which is what makes a fork safe."""

import contextlib
import http.client
import json
import socket
import struct
import urllib.parse
from collections.abc import Mapping
from typing import Any

from ._errors import UnspoolError, UnspoolWarning
from ._reply import OnCancel, Pieces

# In this form, described in docs/services.md, warnings and a late error arrive whole among the rows.
_FRAMES = "application/vnd.unspool.frames.v1"
_FRAME_HEADER = struct.Struct("<cQ")
_PIECE_BYTES = 1 << 20
_SECONDS_TO_CONNECT = 30


def call(url: str, token: str | None, name: str, request: Mapping[str, Any], on_cancel: OnCancel) -> Pieces:
    address = urllib.parse.urlsplit(url)
    kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
    headers = {"Accept": _FRAMES, "Content-Type": "application/json"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    body = json.dumps({**request, "to": "arrow" if name == "read" else "json"}).encode()
    try:
        with contextlib.closing(kind(address.netloc, timeout=_SECONDS_TO_CONNECT)) as connection:
            connection.connect()
            channel = connection.sock
            channel.settimeout(None)  # A read may search for long before its first row.
            on_cancel(lambda: _hang_up(channel))
            connection.request("POST", f"{address.path}/v1/{name}", body, headers)
            with connection.getresponse() as response:
                if response.getheader("Content-Type") != _FRAMES:
                    raise _refusal(url, response)
                yield from _unframe(response)
    except (OSError, EOFError, http.client.HTTPException) as error:
        cause = str(error) or "the reply was cut short"
        raise UnspoolError("host-failed", f"the call to {url} failed: {cause}; is the server running?") from error


def _hang_up(channel: socket.socket) -> None:
    """Unlike `close`, this wakes a thread that is reading, and works while a forked child holds the socket."""
    with contextlib.suppress(OSError):
        channel.shutdown(socket.SHUT_RDWR)


def _refusal(url: str, response: http.client.HTTPResponse) -> UnspoolError:
    try:
        return UnspoolError._from_json(json.loads(response.read(_PIECE_BYTES))["error"])
    except (ValueError, LookupError, TypeError, AttributeError):
        remedy = "give the address that `unspool serve --http-listen` prints"
        return UnspoolError("host-failed", f"{url} answered {response.status}, and not as unspool does; {remedy}")


def _unframe(response: http.client.HTTPResponse) -> Pieces:
    while True:
        kind, size = _FRAME_HEADER.unpack(_exactly(response, _FRAME_HEADER.size))
        if kind == b"D":
            for done in range(0, size, _PIECE_BYTES):
                yield _exactly(response, min(size - done, _PIECE_BYTES))
            continue
        report = json.loads(_exactly(response, size))
        yield from map(UnspoolWarning._from_json, report.get("warnings", ()))
        if "error" in report:
            raise UnspoolError._from_json(report["error"])
        if kind == b"E":
            response.read()  # The server would take an early close for a client that has left.
            return


def _exactly(response: http.client.HTTPResponse, size: int) -> bytes:
    if len(data := response.read(size)) < size:
        raise EOFError
    return data
