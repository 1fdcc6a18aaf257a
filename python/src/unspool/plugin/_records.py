"""The record tier: a decoder made of one loop."""

from collections.abc import Callable, Iterator, Sequence

from ._decoder import Decoder, Format, Request, Sink, Split, Topic
from ._fault import Fault
from ._log import Log
from ._outline import ListedTopic, Outline
from ._source import Source
from ._stretches import Plan, read_stretch
from ._survey import survey, survey_growing
from ._workers import ParallelRead, Pool

# A worker's share is long enough to pay for the header, which it reads each time.
_STRETCH_BYTES = 2 << 20
_STRETCH_HEADERS = 8
# A shorter read is over before a worker has started.
_MIN_PARALLEL_STRETCHES = 4


class Records(Decoder):
    """A decoder made of a loop that reads a file from its start, and adds each record to a topic of its `Log`.

    The loop runs once to list the topics and again for each read, perhaps on several threads at once. It must keep
    its state in local variables, and do the same each time. The records before an exception stay readable: EOFError
    is a truncated-file warning, a `Fault` keeps its kind, a bug such as a TypeError is plugin-crashed, and most
    others are corrupt-file.

    A loop that calls `Log.restartable` reads only the parts of a file that a read needs, in several processes.
    """

    def __init__(self, format: Format, loop: Callable[[Log], None]) -> None:
        self.format = format
        self._loop = loop
        self._pool: Pool | None = None

    def topics(self, source: Source) -> Sequence[Topic]:
        outline = Outline.unpack(source.index)
        if source.growing:
            outline, position = survey_growing(source, self._loop, lambda size: self._check_magic(source, size))
            source.reach(position)
        elif outline and outline.size == source.size:
            outline.restarts.packed = source.index
            source._depend_on(outline.siblings)
        else:
            self._check_magic(source, source.size)
            outline = survey(source, self._loop)
            outline.restarts.packed = outline.pack()
        for warning in outline.warnings:
            source._call.warn(warning, always=True)
        return outline.topics

    def index(self, source: Source, topics: Sequence[Topic]) -> bytes:
        return next((topic.restarts.packed for topic in topics if isinstance(topic, ListedTopic)), b"")

    def splits(self, source: Source, topic: Topic) -> Iterator[Split]:
        if not isinstance(topic, ListedTopic) or topic.restarts.header_bytes is None:
            return
        offsets = [point.offset for point in topic.restarts.points] + [source.size]
        if earlier := topic.parts[0].start if topic.parts else topic.rows:
            yield Split(range(earlier))  # They are before the position of a growing file.
        for point, start, stop, earliest, latest in topic.parts:
            yield Split(range(start, stop), bytes=[range(*offsets[point : point + 2])], log_span=(earliest, latest))

    def read(self, source: Source, request: Request, out: Sink) -> None:
        self.read_topics(source, [(request, out)])

    def read_topics(self, source: Source, reads: Sequence[tuple[Request, Sink]]) -> None:
        if not reads:
            return
        plan, sinks = Plan([request for request, _ in reads], source.size), [out for _, out in reads]
        share = max(_STRETCH_BYTES, _STRETCH_HEADERS * plan.header_bytes)
        workers = min(source._call.workers or self._pool.size, self._pool.size) if self._pool else 1
        if self._pool and workers > 1 and plan.bytes >= _MIN_PARALLEL_STRETCHES * share:
            ParallelRead(self._pool, source, self._loop, sinks, plan.batch_bytes).run(plan.stretches(share), workers)
        else:
            for stretch in plan.stretches(source.size):
                read_stretch(source, self._loop, stretch, sinks)
        for topic, out in zip(plan.topics, sinks, strict=True):
            if topic.damage:
                out.warn(topic.damage)

    def _check_magic(self, source: Source, size: int) -> None:
        if not size:
            raise Fault("the file is empty")
        magics = self.format.magic
        # A file that ends within its magic is only cut short.
        if magics and not any(magic.startswith(source.read_at(0, min(len(magic), size))) for magic in magics):
            raise Fault(
                f"the file does not start with {magics[0]!r}, as {self.format.name} files do; "
                "--format NAME chooses another decoder",
                offset=0,
            )
