"""The batch tier: the contract that every decoder meets."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Protocol

import pyarrow as pa

from ._fault import Fault, cut_short
from ._source import Source


@dataclass(frozen=True)
class Format:
    """What the host knows of a format before it opens any file."""

    name: str
    """Lower-case letters, digits, - and _."""
    version: str
    """Change it whenever the decoder would read a file differently: the host keeps listings under it."""
    _: KW_ONLY
    summary: str = ""
    extensions: Sequence[str] = ()
    """Endings of file names, each with its dot."""
    magic: Sequence[bytes] = ()
    """What a file may start with."""
    probe: Callable[[str, bytes], bool | None] | None = None
    """Gets any file's name and first 4096 bytes. True claims it, False declines it, and None leaves it to the above."""
    table: bool = False
    """A file has exactly one topic, which any name selects."""
    options: Mapping[str, str] = field(default_factory=dict)
    """The help of each key that --option may set."""
    option_kinds: Mapping[str, Literal["setting", "path"]] = field(default_factory=dict)
    """Whether each option's value names a file. Clients of `unspool serve` can use only those listed here."""
    optional_slash: bool = False
    """A topic's name means the same with and without a leading slash."""
    resume: bool = False
    """`unspool follow` can read a file while it is written: the loop calls `Log.restartable`, or see `Position`."""

    def __post_init__(self) -> None:
        if isinstance(self.extensions, str) or not all(isinstance(e, str) for e in self.extensions):
            raise TypeError(f'extensions is a list of str, such as [".log"], and not {self.extensions!r}')
        if not all(isinstance(magic, bytes) for magic in self.magic):
            raise TypeError(f'magic is a list of bytes, such as [b"LOG1"], and not {self.magic!r}')


@dataclass
class Topic:
    """Rows of one schema. A subclass may carry what a read needs, such as offsets: `Request.topic` hands it back."""

    name: str
    schema: pa.Schema | None
    """Every stored field. It is None only beside `error`."""
    _: KW_ONLY
    type: str = ""
    encoding: str = ""
    rows: int | None = None
    """The exact number of stored rows, if it is known."""
    has_log_time: bool = False
    has_publish_time: bool = False
    log_span: tuple[int, int] | None = None
    """The least and the greatest log time, or looser bounds."""
    clock: tuple[Sequence[str], str] | None = None
    """The path and unit of a field that is the default clock, such as (["stamp"], "us")."""
    error: Fault | None = None
    """Why this topic cannot be read. The file's others still can."""
    exact_span: bool = False
    """`log_span` is the least and the greatest log time. Otherwise `unspool topics` marks it as bounds."""
    recording_start: int | None = None
    """The log time at which the file says that recording began. A time such as +1s counts from it."""


@dataclass(frozen=True)
class Split:
    """Rows that can be read without the others."""

    rows: range
    _: KW_ONLY
    bytes: Sequence[range] = ()
    log_span: tuple[int, int] | None = None
    publish_span: tuple[int, int] | None = None


@dataclass(frozen=True)
class Position:
    """How far a growing file has been read. A batch-tier decoder gives it to `Source.reach` in `Decoder.topics`."""

    state: bytes
    """All that a new process needs to go on, which it gets as `Source.resume_from`. Start it with a version."""
    offset: int
    """The bytes before this have been taken in."""
    _: KW_ONLY
    closed: bool = False
    """The file has its final footer, and is not opened again."""
    witness: Sequence[range] = ()
    """A few bytes before the offset that will never change, and that another recording would not have."""


@dataclass(frozen=True)
class Request:
    """A read of one topic. All but the topic are hints: a decoder may send more than they ask for, never less."""

    topic: Topic
    columns: Sequence[str] | None
    """The top-level fields that are wanted, or None for all."""
    rows: Sequence[range] | None
    """The wanted row numbers, rising, or None for all. Splits that cannot match are already left out."""
    batch_bytes: int


@dataclass(frozen=True)
class Metadata:
    """A named set of facts about a recording, such as the robot's serial number."""

    name: str
    values: Mapping[str, str]


@dataclass(frozen=True)
class Attachment:
    """A file within a log, such as a calibration."""

    name: str
    content: bytes | range
    """The bytes themselves, or where they lie in the source, from which the host then reads them."""
    _: KW_ONLY
    media_type: str = ""
    log_time: int = 0
    create_time: int = 0


class Sink(Protocol):
    """Takes the rows of one topic."""

    def write(
        self, values: pa.RecordBatch | pa.Table, *, log_time: Any = None, publish_time: Any = None, rows: Any = None
    ) -> None:
        """Sends rows, and waits while the consumer is behind.

        The times are in nanoseconds, and are needed if the topic has them. `rows` has the rows' numbers among those
        stored; left out, they follow the last that was written. Each is a list, a range, or a NumPy or Arrow array.
        """

    def warn(self, warning: Fault | str) -> None:
        """Reports damage to the rows that would come next. Text alone is corrupt-file."""


class Decoder(ABC):
    """Reads one format, a batch at a time. Its methods run on several threads at once."""

    format: Format

    @abstractmethod
    def topics(self, source: Source) -> Iterable[Topic]:
        """Lists what the file holds. The SDK remembers the answer for the reads that follow."""

    @abstractmethod
    def read(self, source: Source, request: Request, out: Sink) -> None:
        """Writes one topic's rows in stored order. Raising EOFError tells that the file is cut short."""

    def read_topics(self, source: Source, reads: Sequence[tuple[Request, Sink]]) -> None:
        """Reads several topics, as `unspool sync` does. Override it to do that in one pass."""
        for request, out in reads:
            try:
                self.read(source, request, out)
            except EOFError:
                out.warn(cut_short())

    def index(self, source: Source, topics: Sequence[Topic]) -> bytes:
        """Returns what spares `topics` its pass over the file next time, given the topics that it has listed.

        The host keeps up to 64 MiB, and hands it back as `Source.index`. Start it with a version and the file's size.
        """
        return b""

    def splits(self, source: Source, topic: Topic) -> Iterable[Split]:
        """Tells where a topic's rows lie, from 0 and without gaps. Override it to have `Request.rows` pruned."""
        return ()

    def extras(self, source: Source) -> Iterable[Metadata | Attachment]:
        """Lists what the file holds beside its topics, for `unspool info`, `attachment` and `convert`."""
        return ()
