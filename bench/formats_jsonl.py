"""JSON Lines."""

from collections.abc import Callable, Iterator
from pathlib import Path

import polars
import pyarrow.json
from logs import derive
from peers import TablePeer
from report import Result
from workloads import Bench

ROWS = 500_000  # Over 100 MB.


def write_log(source: Path, scratch: Path) -> Path:
    """The first rows of imu.parquet, with their nesting and with times in nanoseconds."""
    path = scratch / "imu.jsonl"
    polars.read_parquet(source, n_rows=ROWS).with_columns(polars.col("timestamp").cast(polars.Int64)).write_ndjson(path)
    return path


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    def log() -> Path:
        return derive(bench.logs / "imu.parquet", "imu.jsonl", write_log)

    def race() -> Result:
        path = log()
        return bench.race(path, None, TablePeer("pyarrow", lambda: pyarrow.json.read_json(path)), 1)

    yield "imu.jsonl, pyarrow", race
    yield "memory, imu.jsonl", lambda: bench.memory(bench.read(log(), topic=None), 300)
