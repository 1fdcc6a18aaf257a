"""What is measured, and the targets."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import peers
import pyarrow as pa
import pyarrow.compute as pc
import same
from logs import Logs, mcap_rows, mcap_statistics
from measure import Pair, Read, paired, run, seconds
from report import Result, duration

ROOT = Path(__file__).resolve().parent.parent
STALL_SECONDS = 5


def build(package: str, executable: Path) -> Path:
    run(["go", "-C", ROOT, "build", "-o", executable, package])
    return executable


def times(pair: Pair) -> str:
    return f"{duration(pair.ours)}, {duration(pair.theirs)}"


@dataclass(frozen=True)
class Bench:
    unspool: Path
    logs: Logs
    scratch: Path
    runs: int
    release: Path | None

    def workloads(self) -> Iterator[tuple[str, Callable[[], Result]]]:
        """Each row of the table, by the name that --only matches."""
        imu, bag, drive = self.logs / "imu.mcap", self.logs / "imu.bag", self.logs / "drive.mcap"
        yield "imu.mcap", self.floor
        yield "imu.mcap", lambda: self.race(imu, "/imu", peers.Roboto(imu, "/imu"), 1.5)
        yield "imu.mcap", lambda: self.race(imu, "/imu", peers.Roboto(imu, "/imu", cursors=1))
        yield "imu.mcap", lambda: self.race(imu, "/imu", peers.Rerun(imu, "/imu"))
        yield "imu.mcap, Python", lambda: self.race(imu, "/imu", peers.rosbags(imu), 20)
        yield "imu.mcap, Python", lambda: self.race(imu, "/imu", peers.python_mcap(imu, "ros2"))
        yield "drive.mcap /tf", lambda: self.race(drive, "/tf", peers.Roboto(drive, "/tf"), 1)
        yield (
            "drive.mcap /points",
            lambda: self.race(drive, "/points", peers.Roboto(drive, "/points", batch_rows=16), 1),
        )
        yield "imu.bag, Python", lambda: self.race(bag, "/imu", peers.rosbags(bag), 40)
        yield "protobuf MCAP, Python", self.protobuf
        for path, rivals in {
            self.logs / "imu.parquet": ["pyarrow"],
            self.logs / "imu.csv": ["pyarrow", "Polars"],
        }.items():
            for peer in peers.table_peers(path):
                yield path.name, partial(self.race, path, None, peer, 1 if peer.name in rivals else None)
        yield "fleet/", self.fleet
        yield "1% window", self.window
        yield "tiny file", self.tiny
        for name in ["imu.mcap", "imu.bag", "imu.parquet", "imu.csv"]:
            yield f"memory, {name}", partial(self.memory, self.read(self.logs / name), 300)
        yield "memory, drive.mcap /points", partial(self.memory, self.read(drive, topic="/points"), 300)
        yield "memory, fleet/ and imu.mcap", self.stalled
        yield "ten times the data", self.tenfold_time
        yield "ten times the data", self.tenfold_memory

    def read(self, *arguments: str | Path, topic: str | None = None) -> Read:
        return Read([self.unspool, "read", *arguments, *(["--topic", topic] if topic else []), "--to", "arrow"])

    def imu(self, *arguments: str | Path) -> Read:
        return self.read(*arguments, topic="/imu")

    def race(self, path: Path, topic: str | None, peer: peers.Peer, target: float | None = None) -> Result:
        ours = self.read(path, topic=topic)
        peer.check(ours.table())
        pair = paired(ours.seconds, peer.seconds, self.runs)
        return Result(peer.name, times(pair), 1 / pair.ratio, "x as fast", at_least=target)

    def protobuf(self) -> Result:
        path = self.logs.protobuf()
        return self.race(path, "/imu", peers.python_mcap(path, "protobuf"))

    def counted(self, path: Path) -> Read:
        """A read of /imu that is known to give as many rows as the file's summary counts."""
        read = self.imu(path)
        same.check_count(read.stats()["rows"], mcap_rows(path, "/imu"))
        return read

    def floor(self) -> Result:
        path, floor = self.logs / "imu.mcap", build("./bench/floor", self.scratch / "floor.exe")
        pair = paired(self.counted(path).seconds, lambda: seconds(lambda: run([floor, path])), self.runs)
        return Result("the floor", times(pair), pair.ratio, "x the time", at_most=1.9)

    def fleet(self) -> Result:
        files, single = self.logs.fleet(), self.logs / "imu.mcap"
        expected = pa.concat_tables(peers.Roboto(path, "/imu", cursors=1).table() for path in files)
        same.check_tables(self.imu(*files).table().drop_columns("robot"), expected)  # It is a folder's key.
        pair = paired(self.imu(*files).seconds, self.counted(single).seconds, self.runs)
        per_row = pair.ratio * mcap_rows(single, "/imu") / expected.num_rows
        return Result("imu.mcap", times(pair), per_row, "x the time per row", at_most=1.75)

    def window(self) -> Result:
        path = self.logs / "imu.mcap"
        summary = mcap_statistics(path)
        span = summary.message_end_time - summary.message_start_time
        start = summary.message_start_time + span // 2
        end = start + span // 100
        read, whole = self.imu(path, "--start", str(start), "--end", str(end)), self.imu(path).table()
        same.check_tables(read.table(), whole.filter((pc.field("_index") >= start) & (pc.field("_index") <= end)))
        used, size = read.stats()["bytes_read"], path.stat().st_size
        return Result("imu.mcap's size", f"{used:,} of {size:,} bytes", 100 * used / size, "% read", at_most=3)

    def tiny(self) -> Result:
        read = self.counted(ROOT / "examples" / "data" / "drive.mcap")
        # Runs this short are noisy, and cheap to repeat.
        pair = paired(read.seconds, lambda: seconds(lambda: run([self.unspool, "--version"])), 10 * self.runs)
        return Result("unspool --version", times(pair), pair.ratio, "x the time", at_most=4)

    def peak(self, read: Read) -> float:
        return statistics.median(read.peak_mib() for _ in range(self.runs))

    def memory(self, read: Read, target: float) -> Result:
        return Result("", "host and plugins", self.peak(read), "MiB", at_most=target)

    def stalled(self) -> Result:
        peak = self.imu(*self.logs.fleet(), self.logs / "imu.mcap").peak_mib(STALL_SECONDS)
        return Result("", f"consumer stalled for {STALL_SECONDS} s", peak, "MiB", at_most=400)

    def tenfold_time(self) -> Result:
        pair = paired(self.counted(self.logs.tenfold()).seconds, self.imu(self.logs / "imu.mcap").seconds, self.runs)
        return Result("imu.mcap", times(pair), pair.ratio, "x the time", at_most=11)

    def tenfold_memory(self) -> Result:
        large, small = self.peak(self.imu(self.logs.tenfold())), self.peak(self.imu(self.logs / "imu.mcap"))
        return Result("imu.mcap", f"{large:.0f} MiB, {small:.0f} MiB", large / small, "x the memory", at_most=1.2)
