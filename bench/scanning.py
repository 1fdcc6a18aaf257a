"""The rows about `unspool.scan`."""

import datetime
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import duckdb
import polars as pl
from measure import Failure, paired, seconds
from report import Result
from workloads import Bench, times

from python import package

START = datetime.datetime(2023, 11, 14, 22, 20, tzinfo=datetime.UTC)
END = START + datetime.timedelta(minutes=10)
X, Z = "angular_velocity.x", "linear_acceleration.z"


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    yield "fleet/, scan in Polars", partial(compare, bench, in_polars)
    yield "fleet/, scan in DuckDB", partial(compare, bench, in_duckdb)


def in_polars(imu: Any) -> object:
    frame = imu if isinstance(imu, pl.LazyFrame) else pl.DataFrame(imu).lazy()
    window = pl.col("_index").is_between(START, END)
    return frame.filter(window).select(pl.len(), pl.max(X), pl.min(Z)).collect().rows()


def in_duckdb(imu: Any) -> object:
    query = f"""select count(*), max("{X}"), min("{Z}") from imu where _index between '{START}' and '{END}'"""
    return duckdb.execute(query).fetchall()


def compare(bench: Bench, query: Callable[[Any], object]) -> Result:
    """The time includes the call of `scan`, which describes the files for their schema."""
    unspool, fleet = package(bench), bench.logs / "fleet"

    def scanned() -> object:
        return query(unspool.scan(fleet, "/imu"))

    def by_hand() -> object:
        return query(unspool.read(fleet, "/imu", fields=[X, Z], start=START, end=END, flat=True, timestamps="us"))

    if (ours := scanned()) != (theirs := by_hand()):
        raise Failure(f"scan gave {ours}, and read {theirs}")
    pair = paired(partial(seconds, scanned), partial(seconds, by_hand), bench.runs)
    return Result("read with fields, start and end", times(pair), pair.ratio, "x the time", at_most=1.3)
