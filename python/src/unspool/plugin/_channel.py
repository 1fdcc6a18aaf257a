"""Payloads that a decoder leaves to an encoding's plugin, and what the log stores about them."""

import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field

import pyarrow as pa

_PREFIX = b"unspool.channel."
_NAMES = ("message_encoding", "schema_name", "schema_encoding")


@dataclass(frozen=True)
class Channel:
    """What a log stores about a topic's payloads."""

    message_encoding: str
    """The NAME of the plugin unspool-encoding-NAME."""
    _: KW_ONLY
    schema_name: str = ""
    schema_encoding: str = ""
    schema: bytes = b""
    metadata: Mapping[str, str] = field(default_factory=dict)

    def payload_schema(self) -> pa.Schema:
        """Returns the schema of a `Topic` whose rows are payloads of this channel.

        Its columns are `data`, `channel`, which is 0, and `sequence`, the writer's counter or 0.
        """
        stored = {name.encode(): getattr(self, name).encode() for name in _NAMES} | {
            b"schema": self.schema.hex().encode()
        }
        stored |= {f"metadata.{key}".encode(): value.encode() for key, value in self.metadata.items()}
        columns = [("data", pa.binary()), ("channel", pa.uint32()), ("sequence", pa.uint32())]
        return pa.schema(columns, {_PREFIX + key: value for key, value in stored.items()})


def channel_of(schema: pa.Schema | None) -> Channel | None:
    """Undoes `Channel.payload_schema`, and returns None for any other schema."""
    pairs = (schema.metadata or {}).items() if schema is not None else ()
    stored = {key.removeprefix(_PREFIX).decode(): value.decode() for key, value in pairs if key.startswith(_PREFIX)}
    if not stored:
        return None
    metadata = {key.removeprefix("metadata."): value for key, value in stored.items() if key.startswith("metadata.")}
    return Channel(**{name: stored[name] for name in _NAMES}, schema=bytes.fromhex(stored["schema"]), metadata=metadata)


def actual_encoding(stored: str, options: Mapping[str, str]) -> str:
    """Applies --option encoding=STORED:ACTUAL."""
    for pair in options.get("encoding", "").split(","):
        name, colon, actual = pair.rpartition(":")
        if colon and name.strip() == stored:
            return actual.strip()
    return stored


def remedies(stored: str, actual: str, can_rename: bool) -> str:
    name = actual.lower() if re.fullmatch(r"[a-z0-9_-]+", actual.lower()) else "ACTUAL"
    rename = f", or rename a wrong encoding with --option encoding={stored}:ACTUAL" if can_rename else ""
    return f"install the plugin unspool-encoding-{name}{rename}"


def as_row(payload: bytes) -> tuple[bytes, int, int]:
    return payload, 0, 0
