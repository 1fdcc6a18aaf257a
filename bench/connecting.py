"""The row about `unspool.connect`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import same
from measure import paired, seconds
from report import Result
from workloads import ROOT, Bench

import python

READS = 20


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    yield "one row, unspool.connect", partial(one_row, bench)


def one_row(bench: Bench) -> Result:
    unspool, path = python.package(bench), ROOT / "examples" / "data" / "drive.mcap"

    def first(reader: Any, source: object) -> Any:
        return reader.read(source, "/imu", limit=1).read_all()

    def mean_seconds(reader: Any, source: object) -> float:
        return seconds(lambda: [first(reader, source) for _ in range(READS)]) / READS

    with unspool.connect(path.parent) as client:
        same.check_tables(first(client, path.name), first(unspool, path))
        pair = paired(partial(mean_seconds, client, path.name), partial(mean_seconds, unspool, path), bench.runs)
    measured = f"{pair.ours * 1e3:.1f} ms, {pair.theirs * 1e3:.1f} ms"
    return Result("unspool.read", measured, pair.ratio, "x the time", at_most=0.2)
