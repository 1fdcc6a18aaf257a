"""A client of `unspool serve`, whose plugins stay warm between calls."""

import importlib
import json
import os
from collections.abc import Mapping
from typing import Any, Self, Unpack

import pyarrow as pa

from ._api import Topic, to_topics
from ._errors import UnspoolError
from ._flags import Path, Selection, Settings, Sources, SourceSettings, flags, paths
from ._host import Host
from ._reply import OnCancel, Pieces, Reply
from ._stream import Reader

# The module that speaks each scheme. They are slow to import, so the first call does that.
_TRANSPORTS = {"http": "._http", "https": "._http", "grpc": "._flight", "grpc+tcp": "._flight", "grpc+tls": "._flight"}
_SERVER_KEYWORDS = Settings.__annotations__.keys() - {"on_damage"}
_PRIVATE_SERVER = ["--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0", "--until-stdin-closes", "--drain-timeout=0s"]


def connect(root_or_url: Path, *, token: str | None = None, **settings: Unpack[Settings]) -> "Client":
    """Return a client of the server at a URL, or of a private one for a folder, a file or an s3:// prefix.

    `token` is for a URL, and `settings` such as `workers` are for a private server. That ends on `close()`, when the
    client and its readers are collected, and when this process ends in any way.

    >>> with unspool.connect("logs") as logs:
    ...     first = logs.read("drive.mcap", topic="/imu", limit=1).read_all()
    """
    (place,) = paths([root_or_url])
    arguments = flags(settings, Settings)
    scheme, is_url, rest = place.partition("://")
    if is_url and scheme.lower() in _TRANSPORTS:
        if arguments:
            raise TypeError(f"{', '.join(settings)} cannot be set for a server that is already running")
        if "@" in rest or "?" in rest:
            raise ValueError("a server's URL cannot have a user or a query; give its token as token=")
        return Client(f"{scheme.lower()}://{rest.rstrip('/')}", token and token.strip())
    if token is not None:
        raise TypeError("token is for a server's URL; a private server makes its own")
    token = os.urandom(32).hex()
    server = Host("serve", [f"--root={place}", *_PRIVATE_SERVER, *arguments], token=token)
    try:
        for line in server.stdout:
            if line.startswith(b"http on "):
                server.warn()
                return Client(line.split()[-1].decode(), token, server)
        server.finish()
        raise UnspoolError("host-failed", "the `unspool` server ended before it was ready")
    except BaseException:
        server.stop()
        raise


class Client:
    """What `connect` returns. Sources are relative to the server's root, and are by default all of it.

    Each call has a connection of its own, so threads and forked children can share a client. A pickled copy calls the
    same server, and holds its token.
    """

    __module__ = "unspool"

    def __init__(self, url: str, token: str | None, server: Host | None = None) -> None:
        self._url, self._token, self._server = url, token, server
        self._closed = False

    def read(
        self, sources: Sources = ".", topic: str | None = None, **selection: Unpack[Selection]
    ) -> pa.RecordBatchReader:
        """Stream one topic, as `unspool.read` does."""
        return Reader(Reply(self._call, "read", _request(sources, selection, Selection) | {"topic": topic}))

    def schema(self, sources: Sources = ".", topic: str | None = None, **selection: Unpack[Selection]) -> pa.Schema:
        """Return the schema that `read` would have with these arguments."""
        selection["limit"] = 0
        with self.read(sources, topic, **selection) as reader:
            return reader.read_all().schema

    def topics(self, sources: Sources = ".", **settings: Unpack[SourceSettings]) -> list[Topic]:
        """List the topics, as `unspool.topics` does."""
        reply = Reply(self._call, "topics", _request(sources, settings, SourceSettings))
        try:
            output = reply.stdout.read()
            reply.finish()
        finally:
            reply.stop()
        return to_topics(json.loads(output))

    def close(self) -> None:
        """End a private server, and so its reads. In another process, only that copy of the client is closed."""
        self._closed = True
        if self._server:
            self._server.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Client, (self._url, self._token)

    def __repr__(self) -> str:
        return f"<unspool.Client of {self._url}>"

    def _call(self, name: str, request: Mapping[str, Any], on_cancel: OnCancel) -> Pieces:
        """As a generator this holds the client, and so its server, until the reply ends."""
        if self._closed:
            raise UnspoolError("canceled", "the client is closed; call `connect` again")
        transport = importlib.import_module(_TRANSPORTS[self._url.partition(":")[0]], __package__)
        yield from transport.call(self._url, self._token, name, request, on_cancel)


def _request(sources: Sources, keywords: Mapping[str, Any], allowed: type) -> dict[str, Any]:
    """A request has the texts of the flags, in a list where a flag is repeated."""
    if misplaced := sorted(name for name in _SERVER_KEYWORDS if keywords.get(name) is not None):
        raise TypeError(f"{', '.join(misplaced)} is set for the whole server; give it to `connect`")
    texts: dict[str, list[str]] = {}
    for flag in flags(keywords, allowed):
        name, _, text = flag.removeprefix("--").partition("=")
        texts.setdefault("options" if name == "option" else name.replace("-", "_"), []).append(text)
    return {"sources": paths(sources)} | {key: each if each[1:] else each[0] for key, each in texts.items()}
