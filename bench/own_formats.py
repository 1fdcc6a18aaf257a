"""A team's own format, through the record tier and through a layout manifest, beside a ULog of the same rows."""

import os
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import formats_ulog
import numpy as np
import pyarrow.parquet
import same
from logs import derive
from measure import Read, paired
from report import Result
from workloads import ROOT, Bench, build, times

REPEATS = 9  # of the million samples, for 1 GB
PERIOD_US = 5000


def write_own(source: Path, scratch: Path) -> Path:
    table, path = pyarrow.parquet.read_table(source), scratch / "own"
    records = []
    for kind, columns in enumerate(formats_ulog.TOPICS.values(), start=1):
        axes = [axis.to_numpy() for column in columns.values() for axis in table[column].flatten()]
        payloads = np.column_stack(axes).astype("<f4").view(np.uint8)
        head = np.frombuffer(struct.pack("<QHH", 0, kind, payloads.shape[1]), np.uint8)
        records.append(np.hstack([np.tile(head, (len(payloads), 1)), payloads]))
    with path.open("wb") as file:
        file.write(b"OWN1")
        for repeat in range(REPEATS):
            for matrix in records:
                matrix[:, :8] = stamps(repeat, table.num_rows)[:, None].view(np.uint8)
            np.hstack(records).tofile(file)
    return path


def stamps(repeat: int, rows: int) -> Any:
    return (PERIOD_US * np.arange(repeat * rows, (repeat + 1) * rows)).astype("<u8")


@dataclass(frozen=True)
class OwnFormat:
    bench: Bench
    name: str

    def log(self) -> Path:
        return derive(self.bench.logs / "imu.parquet", "imu-x9.own", write_own)

    def read(self, *arguments: str, cache: str = "") -> Read:
        """With a cache, which a team's second command has."""
        plugins = loop_decoder(self.bench.scratch).parent if self.name == "loop" else ROOT / "bench" / "own"
        read = self.bench.imu(self.log(), "--plugin-dir", plugins, "--format", self.name, *arguments)
        return cached(read, self.bench.scratch / (cache or self.name))

    def share(self, read: Read, rows: int, target: float) -> Result:
        stats, size = read.stats(), self.log().stat().st_size
        same.check_count(stats["rows"], rows)
        used = stats["bytes_read"]
        return Result("the file's size", f"{used:,} of {size:,} bytes", 100 * used / size, "% read", at_most=target)

    def first(self) -> Result:
        return self.share(self.read(cache=f"first-{self.name}"), REPEATS * 1_000_000, 200)

    def later(self, rows: int, *arguments: str) -> Result:
        self.read("--limit", "0").seconds()
        return self.share(self.read(*arguments), rows, 1)

    def workers(self) -> Result:
        self.read("--limit", "0").seconds()
        pair = paired(self.read("--workers", "2").seconds, self.read("--workers", "1").seconds, self.bench.runs)
        return Result("one worker", times(pair), 1 / pair.ratio, "x as fast", at_least=1.6)

    def against_ulog(self) -> Result:
        ulog = derive(self.bench.logs / "imu.parquet", "imu-x9.ulg", partial(formats_ulog.write_log, repeats=REPEATS))
        ours, theirs = self.read(), cached(self.bench.read(ulog, topic="sensor_combined"), self.bench.scratch / "ulog")
        same.check_count(ours.stats()["rows"], theirs.stats()["rows"])
        pair = paired(ours.seconds, theirs.seconds, self.bench.runs)
        per_byte = pair.ratio * ulog.stat().st_size / self.log().stat().st_size
        return Result(
            "plugins/ulog", times(pair), per_byte, "x the time per byte", at_most=1.5 if self.name == "own" else None
        )


def cached(read: Read, folder: Path) -> Read:
    return Read(["env", f"UNSPOOL_CACHE_DIR={os.fspath(folder)}", *read.command])


@cache
def loop_decoder(scratch: Path) -> Path:
    return build("./bench/own", scratch / "plugins" / "unspool-decoder-loop")


def encoding_plugin(bench: Bench) -> Result:
    plugins = build("./bench/encoding", bench.scratch / "encodings" / "unspool-encoding-plugged").parent
    built_in = bench.imu(bench.logs / "imu.mcap")
    plugged = bench.imu(bench.logs / "imu.mcap", "--plugin-dir", plugins, "--option", "encoding=cdr:plugged")
    same.check_tables(plugged.table(), built_in.table())
    pair = paired(plugged.seconds, built_in.seconds, bench.runs)
    return Result("the same codec built in", times(pair), pair.ratio, "x the time", at_most=2)


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    last_second = str((REPEATS * 1_000_000 - 200) * PERIOD_US * 1000)
    for label, own in {"record tier": OwnFormat(bench, "loop"), "layout": OwnFormat(bench, "own")}.items():
        yield f"{label}, first command", own.first
        yield f"{label}, --limit 1", partial(own.later, 1, "--limit", "1")
        yield f"{label}, the last second", partial(own.later, 200, "--start", last_second)
        yield f"{label}, two workers", own.workers
        yield f"{label}, whole", own.against_ulog
    yield "imu.mcap, an encoding plugin", partial(encoding_plugin, bench)
