"""The other readers. They run in this process, so their times leave out start-up and imports."""

import itertools
import mmap
import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import duckdb
import mcap_codec
import mcap_protobuf.decoder
import mcap_ros2.decoder
import polars
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import rerun.chunk
import same
from logs import mcap_rows
from mcap.reader import make_reader
from measure import seconds
from rosbags.highlevel import AnyReader

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Peer(Protocol):
    name: str

    def check(self, ours: pa.Table) -> None:
        """Raises Failure unless the peer reads the same rows. It comes before `seconds`."""

    def seconds(self) -> float: ...


@dataclass
class TablePeer:
    """A reader that gives a whole table. Converting its own kind of table to Arrow is not timed."""

    name: str
    read: Callable[[], Any]

    def check(self, ours: pa.Table) -> None:
        same.check_tables(ours, pa.table(self.read()))

    def seconds(self) -> float:
        return seconds(self.read)


def table_peers(path: Path) -> list[Peer]:
    """pyarrow first."""
    parquet = path.suffix == ".parquet"
    by_arrow: Callable[[Path], Any] = pyarrow.parquet.read_table if parquet else pyarrow.csv.read_csv
    by_polars: Callable[[Path], Any] = polars.read_parquet if parquet else polars.read_csv
    by_duckdb: Callable[[str], Any] = duckdb.read_parquet if parquet else duckdb.read_csv
    duckdb.execute("set enable_progress_bar = false")
    return [
        TablePeer("pyarrow", lambda: by_arrow(path)),
        TablePeer("Polars", lambda: by_polars(path)),
        TablePeer("DuckDB", lambda: by_duckdb(str(path)).to_arrow_table()),
    ]


class Roboto:
    """roboto-mcap-codec. A cursor uses one core, so its fastest use is a cursor per core over a range of rows.

    Batches smaller than its default are faster too. It is told the row count, and its batches are dropped as they
    come, as ours are.
    """

    def __init__(self, path: Path, topic: str, cursors: int = CORES, batch_rows: int = 1024) -> None:
        self.name = f"roboto-mcap-codec, {cursors} cursor{'s' * (cursors > 1)}"
        self.path, self.topic = path, topic
        self.limits = mcap_codec.DecodeLimits(max_batch_rows=batch_rows)
        rows = mcap_rows(path, topic)
        self.ranges = list(itertools.pairwise(rows * n // cursors for n in range(cursors + 1)))

    def batches(self, rows: tuple[int, int]) -> Iterator[pa.RecordBatch]:
        with (
            self.path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
            mcap_codec.open_mcap_file(
                lambda offset, length: data[offset : offset + length],
                len(data),
                channel=mcap_codec.TopicName(self.topic),
                timestamp=mcap_codec.TimestampSource("message_log_time"),
                row_number_range=rows,
                limits=self.limits,
            ) as cursor,
        ):
            yield from cursor

    def table(self) -> pa.Table:
        with ThreadPoolExecutor(len(self.ranges)) as pool:
            parts = pool.map(lambda rows: list(self.batches(rows)), self.ranges)
            return pa.Table.from_batches(batch for part in parts for batch in part)

    def check(self, ours: pa.Table) -> None:
        same.check_tables(ours, self.table())

    def seconds(self) -> float:
        with ThreadPoolExecutor(len(self.ranges)) as pool:
            return seconds(lambda: sum(pool.map(lambda rows: sum(map(len, self.batches(rows))), self.ranges)))


@dataclass
class Rerun:
    """Its McapReader gives each message as one struct beside the times, so only the rows are counted."""

    path: Path
    topic: str
    name: str = "Rerun"

    def batches(self) -> list[pa.RecordBatch]:
        reader = rerun.chunk.McapReader(
            self.path, include_topic_regex=[f"^{re.escape(self.topic)}$"], decoders=["ros2_reflection"]
        )
        return [chunk.to_record_batch() for chunk in reader.stream() if not chunk.is_static]

    def check(self, ours: pa.Table) -> None:
        same.check_count(ours.num_rows, sum(map(len, self.batches())))

    def seconds(self) -> float:
        return seconds(self.batches)


@dataclass
class MessagePeer:
    """A reader that makes a Python object of each message, and is too slow to run more than once.

    That run is timed, counts the rows, and keeps every 97th message to compare afterwards.
    """

    name: str
    messages: Iterator[tuple[int, Any]]
    elapsed: float = 0

    def check(self, ours: pa.Table) -> None:
        kept, rows = [], 0

        def read() -> None:
            nonlocal rows
            for rows, entry in enumerate(self.messages, 1):
                if rows % 97 == 1:
                    kept.append((rows - 1, *entry))

        self.elapsed = seconds(read)
        same.check_count(ours.num_rows, rows)
        for row, log_time, message in kept:
            same.check_message(ours, row, log_time, message)

    def seconds(self) -> float:
        return self.elapsed


def rosbags(path: Path) -> Peer:
    def messages() -> Iterator[tuple[int, Any]]:
        with AnyReader([path]) as reader:
            for connection, ns, data in reader.messages():
                yield ns, reader.deserialize(data, connection.msgtype)

    return MessagePeer("rosbags", messages())


def python_mcap(path: Path, support: str) -> Peer:
    def messages() -> Iterator[tuple[int, Any]]:
        decoders: dict[str, Any] = {"ros2": mcap_ros2.decoder, "protobuf": mcap_protobuf.decoder}
        with path.open("rb") as file:
            reader = make_reader(file, decoder_factories=[decoders[support].DecoderFactory()])
            for _, _, record, message in reader.iter_decoded_messages(log_time_order=False):
                yield record.log_time, message

    return MessagePeer(f"mcap with mcap-{support}-support", messages())
