"""Remembers files' topics, since a read needs them and listing may take a whole pass."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field

from ._decoder import Decoder, Position, Topic
from ._fault import Fault, Stop
from ._siblings import Siblings
from ._source import Source
from ._wire import Message

_MAX_FILES = 128
_MAX_INDEX_BYTES = 64 << 20


@dataclass(frozen=True)
class Listing:
    topics: dict[str, Topic]
    warnings: list[Fault]
    siblings: Siblings
    position: Position | None

    def readable(self, name: str) -> Topic:
        topic = self.topics.get(name)
        if topic is None:
            raise Fault(f"there is no topic {name}", kind="topic-not-in-file")
        if topic.error:
            raise Fault(topic.error.message, kind=topic.error.kind)
        return topic


@dataclass
class _Entry:
    turn: threading.Lock = field(default_factory=threading.Lock)
    listing: Listing | None = None


class Listings:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._lock = threading.Lock()
        self._entries: OrderedDict[bytes, _Entry] = OrderedDict()

    def get(self, file: Message, source: Source) -> Listing:
        """Takes the index out of `file`, since it is no part of the key."""
        index, offered = file.index, file.index_offered
        file.ClearField("index")
        file.ClearField("index_offered")
        key = file.SerializeToString(deterministic=True)
        with self._lock:
            entry = self._entries.setdefault(key, _Entry())
            self._entries.move_to_end(key)
            if len(self._entries) > _MAX_FILES:
                self._entries.popitem(last=False)
        with entry.turn:
            if entry.listing is None or entry.listing.siblings.changed():
                if offered and not index:
                    raise Fault("the file is not open", kind="index-wanted")
                source.index = index
                entry.listing = self._list(source)
            return entry.listing

    def index_to_keep(self, source: Source, listing: Listing) -> bytes:
        index = self._decoder.index(source, list(listing.topics.values()))
        return index if len(index) <= _MAX_INDEX_BYTES else b""

    def _list(self, source: Source) -> Listing:
        source.progress()
        topics: dict[str, Topic] = {}
        for topic in self._decoder.topics(source):
            if topic.name in topics:
                raise Fault(f"the decoder lists the topic {topic.name} twice", kind="plugin-protocol")
            topics[topic.name] = topic
        # A parser that catches everything may have returned with a part of the file.
        if source._call.stopped:
            raise Stop
        if source.growing and source._position is None:
            raise Fault(
                "the format has resume=True, and its decoder does not call source.reach", kind="plugin-protocol"
            )
        return Listing(topics, source._call.take_warnings(), source._call.siblings.copy(), source._position)
