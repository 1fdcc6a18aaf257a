"""What a listing pass learns of a file, and its stored form: the kept index, or the state of a position."""

import base64
import json
import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from ._decoder import Topic
from ._fault import Fault

_VERSION = b"\x01"


class Point(NamedTuple):
    """Where a pass can start: before a record with the loop's state, or at the top of the file with None."""

    offset: int
    state: bytes | None


TOP = Point(0, None)


class Part(NamedTuple):
    """The rows that a topic has from one point up to the next."""

    point: int
    start: int
    stop: int
    earliest: int
    latest: int


@dataclass
class Restarts:
    """A file's restart points."""

    points: list[Point]
    # The bytes that each pass reads before it can seek, or None if the loop cannot restart.
    header_bytes: int | None = None
    # The outline as the loop left it, before a subclass of Records changed any topic.
    packed: bytes = b""


@dataclass
class ListedTopic(Topic):
    # What ended the listing pass early. A read stops at its last row, before it could see that.
    damage: Fault | None = None
    # The loop read past damage, where one that skips might find other records.
    resynchronised: bool = False
    inferred: bool = False
    parts: list[Part] = field(default_factory=list)
    restarts: Restarts = field(default_factory=lambda: Restarts([TOP]))


@dataclass
class Outline:
    size: int
    restarts: Restarts
    topics: list[ListedTopic] = field(default_factory=list)
    warnings: list[Fault] = field(default_factory=list)
    siblings: list[str] = field(default_factory=list)

    def pack(self) -> bytes:
        stored = {
            "size": self.size,
            "header_bytes": self.restarts.header_bytes,
            "points": [(offset, _text(state)) for offset, state in self.restarts.points],
            "topics": [_pack_topic(topic) for topic in self.topics],
            "siblings": self.siblings,
            "warnings": [_pack_fault(warning) for warning in self.warnings],
        }
        return _VERSION + zlib.compress(json.dumps(stored, separators=(",", ":")).encode())

    @staticmethod
    def unpack(data: bytes) -> "Outline | None":
        """Returns None for bytes of another version, and for those that fail zlib's checksum."""
        if not data.startswith(_VERSION):
            return None
        try:
            stored = json.loads(zlib.decompress(data[len(_VERSION) :]))
            restarts = Restarts([Point(at, _bytes(state)) for at, state in stored["points"]], stored["header_bytes"])
            topics = [_unpack_topic(topic, restarts) for topic in stored["topics"]]
            warnings = [Fault(**warning) for warning in stored["warnings"]]
            return Outline(stored["size"], restarts, topics, warnings, stored["siblings"])
        except (zlib.error, pa.ArrowException, ValueError, KeyError, TypeError):
            return None


_PLAIN_FIELDS = ("name", "type", "rows", "exact_span", "resynchronised", "inferred")


def _pack_topic(topic: ListedTopic) -> dict[str, Any]:
    assert topic.schema is not None
    return {name: getattr(topic, name) for name in _PLAIN_FIELDS} | {
        "schema": _text(topic.schema.serialize().to_pybytes()),
        "log_span": topic.log_span,
        "error": topic.error and _pack_fault(topic.error),
        "damage": topic.damage and _pack_fault(topic.damage),
        "parts": topic.parts,
    }


def _unpack_topic(stored: dict[str, Any], restarts: Restarts) -> ListedTopic:
    return ListedTopic(
        **{name: stored[name] for name in _PLAIN_FIELDS},
        schema=pa.ipc.read_schema(pa.py_buffer(_bytes(stored["schema"]))),
        has_log_time=True,
        log_span=stored["log_span"] and tuple(stored["log_span"]),
        error=stored["error"] and Fault(**stored["error"]),
        damage=stored["damage"] and Fault(**stored["damage"]),
        parts=[Part(*part) for part in stored["parts"]],
        restarts=restarts,
    )


def _pack_fault(fault: Fault) -> dict[str, Any]:
    offset, row = (None if number is None else int(number) for number in (fault.offset, fault.row))
    return {"message": str(fault.message), "kind": fault.kind, "offset": offset, "row": row}


def _text(data: bytes | None) -> str | None:
    return None if data is None else base64.b64encode(data).decode()


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else base64.b64decode(text)
