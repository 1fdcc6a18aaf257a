"""The logs that the benchmark reads, each written on first use by a writer that is not ours."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.parquet
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2
from mcap.reader import make_reader
from mcap.records import Statistics
from mcap_protobuf.writer import Writer as ProtobufWriter
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

BASE_FILES = ["imu.mcap", "imu.bag", "imu.parquet", "imu.csv", "drive.mcap", "fleet"]


@dataclass(frozen=True)
class Logs:
    folder: Path

    def ensure(self) -> None:
        if all((self.folder / name).exists() for name in BASE_FILES):
            return
        print(f"writing the logs to {self.folder}", file=sys.stderr)
        subprocess.run([sys.executable, Path(__file__).with_name("make_data.py"), self.folder], check=True)

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def fleet(self) -> list[Path]:
        # In the order of their times, which is the order in which unspool reads them.
        return sorted((self / "fleet").rglob("*.mcap"), key=lambda path: path.name)

    def protobuf(self) -> Path:
        return derive(self / "imu.parquet", "imu-protobuf.mcap", write_protobuf)

    def tenfold(self) -> Path:
        return derive(self / "imu.mcap", "imu-x10.mcap", write_tenfold)


def derive(source: Path, name: str, write: Callable[[Path, Path], Path]) -> Path:
    """A file made from another. `write` gets a scratch folder, so that an interrupted run leaves no part of one."""
    path = source.with_name(name)
    if not path.exists() or path.stat().st_mtime < source.stat().st_mtime:
        print(f"writing {path}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            write(source, Path(scratch)).replace(path)
    return path


def mcap_statistics(path: Path) -> Statistics:
    with path.open("rb") as file:
        summary = make_reader(file).get_summary()
    assert summary and summary.statistics, f"{path} has no statistics"
    return summary.statistics


def mcap_rows(path: Path, topic: str) -> int:
    with path.open("rb") as file:
        summary = make_reader(file).get_summary()
    assert summary and summary.statistics, f"{path} has no statistics"
    counts = summary.statistics.channel_message_counts
    return sum(counts[channel.id] for channel in summary.channels.values() if channel.topic == topic)


def write_tenfold(source: Path, scratch: Path) -> Path:
    """The messages of imu.mcap ten times over, with later log times, by the same writer."""
    statistics = mcap_statistics(source)
    span = statistics.message_end_time - statistics.message_start_time + 1
    with source.open("rb") as file:
        messages = [(message.log_time, message.data) for _, _, message in make_reader(file).iter_messages()]
    writer = rosbag2.Writer(scratch / "bag", version=9, storage_plugin=rosbag2.StoragePlugin.MCAP)
    writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/imu", "sensor_msgs/msg/Imu", typestore=get_typestore(Stores.ROS2_HUMBLE))
        for repeat in range(10):
            for ns, data in messages:
                writer.write(connection, ns + repeat * span, data)
    return next((scratch / "bag").glob("*.mcap"))


def write_protobuf(source: Path, scratch: Path) -> Path:
    """The samples of imu.parquet as protobuf messages."""
    imu, path = protobuf_imu(), scratch / "imu.mcap"
    with path.open("wb") as file, ProtobufWriter(file) as writer:
        for batch in pyarrow.parquet.ParquetFile(source).iter_batches():
            for row in batch.to_pylist():
                ns = row.pop("timestamp")
                stamp = {"seconds": ns // 10**9, "nanos": ns % 10**9}
                message = imu(stamp=stamp, covariance=[0.01, 0, 0, 0, 0.01, 0, 0, 0, 0.01], **row)
                writer.write_message("/imu", message, log_time=ns, publish_time=ns)
    return path


def protobuf_imu() -> Any:
    """The message class, described here so that the benchmark needs no protoc."""
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="imu.proto", package="bench", syntax="proto3")
    file.dependency.append(timestamp_pb2.DESCRIPTOR.name)
    for name, axes in [("Vector3", "xyz"), ("Quaternion", "xyzw")]:
        vector = file.message_type.add(name=name)
        for number, axis in enumerate(axes, 1):
            vector.field.add(name=axis, number=number, type=kinds.TYPE_DOUBLE)
    imu = file.message_type.add(name="Imu")
    imu.field.add(name="stamp", number=1, type_name=".google.protobuf.Timestamp")
    imu.field.add(name="frame_id", number=2, type=kinds.TYPE_STRING)
    imu.field.add(name="orientation", number=3, type_name=".bench.Quaternion")
    imu.field.add(name="angular_velocity", number=4, type_name=".bench.Vector3")
    imu.field.add(name="linear_acceleration", number=5, type_name=".bench.Vector3")
    imu.field.add(name="covariance", number=6, type=kinds.TYPE_DOUBLE, label=kinds.LABEL_REPEATED)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("bench.Imu"))
