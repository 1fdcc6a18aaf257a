"""The record tier: a decoder made of one loop."""

from collections.abc import Callable, Sequence

import pyarrow as pa

from ._decoder import Decoder, Format, Request, Sink, Topic
from ._fault import CORRUPT, TRUNCATED, Fault, Stop
from ._log import Log
from ._rows import Budget, Convert, Counted, ListedTopic, Rows, Sent
from ._source import Source

# Rows take several times more memory as Python objects than as columns.
_OBJECT_OVERHEAD = 4
_INFERENCE_BYTES = 4 << 20


class Records(Decoder):
    """A decoder made of a loop that reads a file from its start, and adds each record to a topic of its `Log`.

    The loop runs once to list the topics and again for each read, perhaps on several threads at once. It must keep
    its state in local variables, and do the same each time. The records before an exception stay readable: EOFError
    is a truncated-file warning, a `Fault` keeps its kind, a bug such as a TypeError is plugin-crashed, and most
    others are corrupt-file.
    """

    def __init__(self, format: Format, loop: Callable[[Log], None]) -> None:
        self.format = format
        self._loop = loop

    def topics(self, source: Source) -> Sequence[Topic]:
        self._check_magic(source)
        listing = _ListingPass(source)
        end = Log(source, listing)._run(self._loop)
        source.progress()
        topics = [rows.describe() for rows in listing.topics.values()]
        for topic in topics:
            topic.resynchronised = source._call.has_warned(CORRUPT)
        if end is None:
            return topics
        if end.kind == CORRUPT and topics:
            end = Fault(f"{end.message}; nothing after it can be read", offset=end.offset)
            for topic in topics:
                topic.damage = end
        elif end.kind != TRUNCATED:
            raise end
        source.warn(end)
        return topics

    def read(self, source: Source, request: Request, out: Sink) -> None:
        self.read_topics(source, [(request, out)])

    def read_topics(self, source: Source, reads: Sequence[tuple[Request, Sink]]) -> None:
        reading = _ReadingPass(source, reads)
        topics = [request.topic for request, _ in reads if isinstance(request.topic, ListedTopic)]
        wanted = None if any(topic.resynchronised for topic in topics) else frozenset(topic.name for topic in topics)
        end = Log(source, reading, wanted)._run(self._loop) if reading.unfinished else None
        source._call.take_warnings()  # The listing has them.
        reading.budget.flush()
        source.progress()
        if reading.unfinished:
            raise end or Fault(
                "the decoder's loop gave fewer rows than when it listed the file; "
                "it must keep no state between passes, and the file must not change",
                kind="plugin-protocol",
            )
        for topic, (_, out) in zip(topics, reads, strict=True):
            if topic.damage:
                out.warn(topic.damage)

    def _check_magic(self, source: Source) -> None:
        if not source.size:
            raise Fault("the file is empty")
        magics = self.format.magic
        # A file that ends within its magic is only cut short.
        if magics and not any(magic.startswith(source.read_at(0, len(magic))) for magic in magics):
            raise Fault(
                f"the file does not start with {magics[0]!r}, as {self.format.name} files do; "
                "--format NAME chooses another decoder",
                offset=0,
            )


class _ListingPass:
    def __init__(self, source: Source) -> None:
        self.topics: dict[str, Counted] = {}
        self._call = source._call
        self._budget = Budget(_INFERENCE_BYTES)

    def declare(self, name: str, schema: pa.Schema | None, convert: Convert | None, type_: str) -> Rows:
        topic = ListedTopic(name, schema, type=type_, has_log_time=True)
        self.topics[name] = Counted(self._call, topic, convert, self._budget)
        return self.topics[name]

    def conflict(self, name: str) -> None:
        self.topics[name].refuse(
            "its schema changes; the decoder should give each a topic of its own", "ambiguous-topic"
        )


class _ReadingPass:
    def __init__(self, source: Source, reads: Sequence[tuple[Request, Sink]]) -> None:
        self._call = source._call
        self.budget = Budget(_OBJECT_OVERHEAD * max((request.batch_bytes for request, _ in reads), default=0))
        self._wanted = {
            request.topic.name: Sent(self._call, request.topic, out, self.budget, self._finish_topic)
            for request, out in reads
        }
        self.unfinished = sum(rows.missing > 0 for rows in self._wanted.values())

    def declare(self, name: str, schema: pa.Schema | None, convert: Convert | None, type_: str) -> Rows:
        if rows := self._wanted.get(name):
            rows.convert = convert
            return rows
        return Rows(self._call)

    def conflict(self, name: str) -> None:
        pass

    def _finish_topic(self) -> None:
        self.unfinished -= 1
        if not self.unfinished:
            raise Stop
