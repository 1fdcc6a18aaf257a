"""Reading and writing, against Polars' writing alone."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars
import same
from measure import paired, run, seconds
from report import Result
from workloads import Bench, times

# Polars writes no structs or lists to a CSV, so that row has the same samples as flat columns.
ROWS = [("imu.mcap", "parquet", 1.75), ("imu.mcap", "jsonl", 1.5), ("imu.csv", "csv", None)]


def convert(bench: Bench, source: str, output: str, target: float | None) -> Result:
    ours, theirs = bench.scratch / f"ours.{output}", bench.scratch / f"theirs.{output}"
    frame = polars.DataFrame(bench.read(bench.logs / source).table())
    writers: dict[str, Callable[[io.BufferedWriter], object]] = {
        "parquet": frame.write_parquet,
        "jsonl": frame.write_ndjson,
        "csv": frame.write_csv,
    }

    def write() -> None:
        with theirs.open("wb") as file:
            writers[output](file)

    command = partial(run, [bench.unspool, "read", bench.logs / source, "-o", ours])
    pair = paired(partial(seconds, command), partial(seconds, write), bench.runs)
    scanners: dict[str, Callable[[Path], polars.LazyFrame]] = {
        "parquet": polars.scan_parquet,
        "jsonl": polars.scan_ndjson,
        "csv": polars.scan_csv,
    }
    written = scanners[output](ours)
    same.check_count(written.select(polars.len()).collect().item(), frame.height)
    return Result("Polars' write alone", times(pair), pair.ratio, "x the time", at_most=target)


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    for source, output, target in ROWS:
        yield f"{source} to {output}", partial(convert, bench, source, output, target)
