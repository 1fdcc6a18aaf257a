"""Remembers files' topics, since a read needs them and listing may take a whole pass."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field

from ._decoder import Decoder, Topic
from ._fault import Fault, Stop
from ._source import Source
from ._wire import Message

_MAX_FILES = 128


@dataclass(frozen=True)
class Listing:
    topics: dict[str, Topic]
    warnings: list[Fault]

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
        key = file.SerializeToString(deterministic=True)
        with self._lock:
            entry = self._entries.setdefault(key, _Entry())
            self._entries.move_to_end(key)
            if len(self._entries) > _MAX_FILES:
                self._entries.popitem(last=False)
        with entry.turn:
            entry.listing = entry.listing or self._list(source)
            return entry.listing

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
        return Listing(topics, source._call.take_warnings())
