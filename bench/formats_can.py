"""A candump log with a DBC."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import can
import cantools
import pyarrow as pa
import same
from logs import derive
from measure import paired, seconds
from report import Result
from workloads import Bench, times

MESSAGES = 8
FRAMES = 2_200_000
SIGNALS = """ SG_ Speed : 0|16@1+ (0.01,0) [0|0] "m/s" N
 SG_ Torque : 23|16@0- (0.5,0) [0|0] "Nm" N
 SG_ Current : 32|12@1- (0.1,0) [0|0] "A" N
 SG_ Mode : 44|4@1+ (1,0) [0|0] "" N
 SG_ Heat : 48|8@1+ (1,-40) [0|0] "degC" N
 SG_ Counter : 56|8@1+ (1,0) [0|0] "" N
"""


def write_database(_: Path, scratch: Path) -> Path:
    path = scratch / "bus.dbc"
    messages = "".join(f"BO_ {256 + i} Motor{i}: 8 N\n{SIGNALS}\n" for i in range(MESSAGES))
    path.write_text(f'VERSION ""\nBS_:\nBU_: N\n{messages}')
    return path


def write_log(_: Path, scratch: Path) -> Path:
    """101 MB of messages that take turns, with random signals."""
    path, chance = scratch / "bus.log", random.Random(1)
    with path.open("w") as file:
        for i in range(FRAMES):
            whole, micros = divmod(250 * i, 1_000_000)
            frame = f"{256 + i % MESSAGES:03X}#{chance.getrandbits(64):016X}"
            file.write(f"({1_700_000_000 + whole}.{micros:06}) can0 {frame}\n")
    return path


@dataclass
class Cantools:
    """It decodes only the frames of the one message."""

    path: Path
    database: Path
    topic: str
    name: str = "python-can with cantools"

    def read(self) -> list[Any]:
        database: Any = cantools.database.load_file(self.database)
        message = database.get_message_by_name(self.topic)
        with can.CanutilsLogReader(self.path) as frames:
            return [message.decode(frame.data) for frame in frames if frame.arbitration_id == message.frame_id]

    def check(self, ours: pa.Table) -> None:
        same.check_tables(ours, pa.Table.from_pylist(self.read()))

    def seconds(self) -> float:
        return seconds(self.read)


def workloads(bench: Bench) -> Iterator[tuple[str, Callable[[], Result]]]:
    def race() -> Result:
        database = derive(bench.logs / "imu.parquet", "bus.dbc", write_database)
        log = derive(database, "bus.log", write_log)
        peer = Cantools(log, database, "Motor0")
        ours = bench.read(log, "--option", f"dbc={database}", topic=peer.topic)
        peer.check(ours.table())
        pair = paired(ours.seconds, peer.seconds, bench.runs)
        return Result(peer.name, times(pair), 1 / pair.ratio, "x as fast", at_least=30)

    yield "bus.log with a DBC, Python", race
