"""PX4 ULog."""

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
from pyulog import ULog
from report import Result
from workloads import Bench

# Each topic's arrays of floats, and the columns of imu.parquet that fill them.
TOPICS = {
    "sensor_combined": {"gyro_rad": "angular_velocity", "accelerometer_m_s2": "linear_acceleration"},
    "vehicle_attitude": {"q": "orientation"},
    "vehicle_angular_velocity": {"xyz": "angular_velocity"},
    "vehicle_acceleration": {"xyz": "linear_acceleration"},
}


def message(kind: bytes, body: bytes) -> bytes:
    return struct.pack("<Hc", len(body), kind) + body


def data_messages(number: int, micros: Any, arrays: list[Any]) -> Any:
    """A matrix of bytes, with a message in each row."""
    values = np.hstack([micros.astype("<u8")[:, None].view(np.uint8), *(array.view(np.uint8) for array in arrays)])
    start = np.frombuffer(struct.pack("<HcH", 2 + values.shape[1], b"D", number), np.uint8)
    return np.hstack([np.tile(start, (len(values), 1)), values])


def write_log(source: Path, scratch: Path, repeats: int = 1) -> Path:
    """The samples of imu.parquet in four topics that take turns, byte by byte from PX4's specification."""
    table = pyarrow.parquet.read_table(source)
    micros = (table["timestamp"].to_numpy() - table["timestamp"][0].as_py()) // 1000
    formats, subscriptions, topics = [], [], []
    for number, (topic, columns) in enumerate(TOPICS.items()):
        arrays = {
            name: np.column_stack([axis.to_numpy() for axis in table[column].flatten()]).astype("<f4")
            for name, column in columns.items()
        }
        fields = "".join(f"float[{array.shape[1]}] {name};" for name, array in arrays.items())
        formats.append(message(b"F", f"{topic}:uint64_t timestamp;{fields}".encode()))
        subscriptions.append(message(b"A", struct.pack("<BH", 0, number) + topic.encode()))
        topics.append(list(arrays.values()))
    path = scratch / "imu.ulg"
    with path.open("wb") as file:
        file.writelines([b"ULog\x01\x12\x35\x01", bytes(8), message(b"B", bytes(40)), *formats, *subscriptions])
        for repeat in range(repeats):
            later = micros + repeat * (micros[-1] + micros[1])
            np.hstack([data_messages(number, later, values) for number, values in enumerate(topics)]).tofile(file)
    return path


@dataclass
class Pyulog:
    """It is told to keep only the topic, and gives a flat array for each number in it."""

    path: Path
    topic: str
    name: str = "pyulog"

    def read(self) -> Any:
        return ULog(str(self.path), [self.topic]).get_dataset(self.topic).data

    def check(self, ours: pa.Table) -> None:
        flat = self.read()
        columns = {"timestamp": flat["timestamp"], "_index": 1000 * flat["timestamp"]}
        for name in TOPICS[self.topic]:
            items = np.column_stack([values for key, values in flat.items() if key.startswith(f"{name}[")])
            columns[name] = pa.FixedSizeListArray.from_arrays(items.ravel(), items.shape[1])
        same.check_tables(ours, pa.table(columns))

    def seconds(self) -> float:
        return seconds(self.read)


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    topic = "sensor_combined"

    def log() -> Path:
        return derive(bench.logs / "imu.parquet", "imu.ulg", write_log)

    yield "imu.ulg, Python", lambda: bench.race(log(), topic, Pyulog(log(), topic), 10)
    yield "memory, imu.ulg", lambda: bench.memory(bench.read(log(), topic=topic), 300)
