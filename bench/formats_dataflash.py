"""ArduPilot DataFlash."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import same
from logs import derive
from measure import seconds
from pymavlink.DFReader import DFReader_binary
from report import Result
from workloads import Bench

TOPICS = ["IMU", "IMU2", "IMU3"]
COLUMNS = ["TimeUS", "GyrX", "GyrY", "GyrZ", "AccX", "AccY", "AccZ"]
MESSAGE = np.dtype([("header", "u1", 3), ("micros", "<u8"), ("values", "<f4", 6)])


def definition(number: int, length: int, *texts: str) -> bytes:
    return b"\xa3\x95\x80" + struct.pack("<BB4s16s64s", number, length, *(text.encode() for text in texts))


def write_log(source: Path, scratch: Path, size: int = 100_000_000) -> Path:
    """The samples of imu.parquet, over and over, in three types that take turns."""
    table = pyarrow.parquet.read_table(source)
    axes = [axis.to_numpy() for name in ("angular_velocity", "linear_acceleration") for axis in table[name].flatten()]
    rows = size // (len(TOPICS) * MESSAGE.itemsize) + 1
    messages = np.zeros((rows, len(TOPICS)), MESSAGE)
    messages["header"] = [(0xA3, 0x95, number) for number in range(len(TOPICS))]
    messages["micros"] = 2500 * np.arange(rows)[:, None]
    messages["values"] = np.resize(np.column_stack(axes), (rows, 1, len(axes)))
    path = scratch / "imu.bin"
    with path.open("wb") as file:
        file.write(definition(128, 89, "FMT", "BBnNZ", "Type,Length,Name,Format,Columns"))
        for number, topic in enumerate(TOPICS):
            file.write(definition(number, MESSAGE.itemsize, topic, "Qffffff", ",".join(COLUMNS)))
        messages.tofile(file)
    return path


@dataclass
class Pymavlink:
    """It is asked for one type, which it finds through its index."""

    path: Path
    topic: str
    name: str = "pymavlink"

    def read(self) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {name: [] for name in COLUMNS}
        with DFReader_binary(str(self.path)) as reader:
            while message := reader.recv_match(type=self.topic, strict=True):
                for name, values in columns.items():
                    values.append(getattr(message, name))
        return columns

    def check(self, ours: pa.Table) -> None:
        columns = {name: np.array(values, "u8" if name == "TimeUS" else "f4") for name, values in self.read().items()}
        same.check_tables(ours, pa.table(columns | {"_index": 1000 * columns["TimeUS"]}))

    def seconds(self) -> float:
        return seconds(self.read)


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    def log() -> Path:
        return derive(bench.logs / "imu.parquet", "imu.bin", write_log)

    yield "imu.bin, Python", lambda: bench.race(log(), "IMU", Pymavlink(log(), "IMU"), 30)
