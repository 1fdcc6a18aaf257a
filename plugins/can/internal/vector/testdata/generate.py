"""Writes the fixtures with python-can, and beside each the frames that it reads back."""

import os
import random
import time
from pathlib import Path

import can

HERE = Path(__file__).parent


def messages() -> list[can.Message]:
    rng = random.Random(1)
    result = []
    for i in range(40):
        fd, remote, extended = i % 4 == 1, i % 8 == 2, i % 3 == 0
        length = rng.choice([1, 8, 12, 48, 64]) if fd else rng.randrange(9)
        result.append(
            can.Message(
                timestamp=1_700_000_000.25 + i / 64,
                channel=i % 2,
                arbitration_id=rng.getrandbits(29 if extended else 11),
                is_extended_id=extended,
                is_remote_frame=remote,
                is_error_frame=i % 16 == 7,
                is_fd=fd,
                is_rx=i % 5 != 0,
                bitrate_switch=fd and i % 3 == 1,
                error_state_indicator=fd and i % 3 == 2,
                dlc=length,
                data=None if remote else rng.randbytes(length),
            )
        )
    return result


def describe(m: can.Message) -> str:
    flags = {
        "x": m.is_extended_id and bool(m.arbitration_id),
        "r": m.is_remote_frame,
        "e": m.is_error_frame,
        "f": m.is_fd,
        "b": m.bitrate_switch,
        "s": m.error_state_indicator,
        "t": not m.is_rx,
    }
    letters = "".join(letter for letter, on in flags.items() if on)
    channel = int(str(m.channel)) + 1
    return f"{m.timestamp:.6f}000 {channel} {m.arbitration_id:x} [{letters}] {m.dlc} [{m.data.hex()}]\n"


def main() -> None:
    os.environ["TZ"] = "UTC"
    time.tzset()
    for name, level in [("frames.asc", 0), ("stored.blf", 0), ("zlib.blf", 6)]:
        with can.Logger(HERE / name, compression_level=level, max_container_size=301) as writer:
            for message in messages():
                writer.on_message_received(message)
        with can.LogReader(HERE / name, relative_timestamp=False) as reader:
            (HERE / f"{name}.want").write_text("".join(map(describe, reader)))


if __name__ == "__main__":
    main()
