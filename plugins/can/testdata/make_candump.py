"""Writes car.dbc, car.log and, by cantools, the values in car.json. Needs python-can and cantools."""

import json
import math
import random
from pathlib import Path

import can
import cantools

HERE = Path(__file__).parent
DBC = """VERSION ""
BS_:
BU_: N
BO_ 256 Drive: 8 N
 SG_ Speed : 3|13@1+ (0.1,-5) [0|0] "km/h" N
 SG_ Torque : 21|11@0- (2,7) [0|0] "Nm" N
 SG_ Gear : 40|3@1- (1,0) [0|0] "" N
BO_ 2147483904 Wide: 64 N
 SG_ Little : 5|64@1+ (1,0) [0|0] "" N
 SG_ Big : 74|64@0- (1,0) [0|0] "" N
 SG_ Single : 167|32@0- (1,0) [0|0] "" N
 SG_ Double : 448|64@1- (0.5,1) [0|0] "" N
BO_ 257 Simple: 2 N
 SG_ Page M : 0|1@1+ (1,0) [0|0] "" N
 SG_ A m0 : 8|8@1+ (1,0) [0|0] "" N
 SG_ B m1 : 8|8@1- (1,0) [0|0] "" N
BO_ 258 Nested: 2 N
 SG_ Outer M : 0|2@1+ (1,0) [0|0] "" N
 SG_ Inner m0M : 2|1@1+ (1,0) [0|0] "" N
 SG_ A m1 : 8|8@1+ (1,0) [0|0] "" N
 SG_ B m0 : 8|8@1+ (1,0) [0|0] "" N
 SG_ C m1 : 8|8@1+ (1,0) [0|0] "" N
VAL_ 256 Gear -1 "Reverse" 0 "Neutral";
SIG_VALTYPE_ 2147483904 Single : 1;
SIG_VALTYPE_ 2147483904 Double : 2;
SG_MUL_VAL_ 258 Inner Outer 0-0;
SG_MUL_VAL_ 258 A Outer 1-1, 2-3;
SG_MUL_VAL_ 258 B Inner 0-0;
SG_MUL_VAL_ 258 C Inner 1-1;
"""


def main() -> None:
    (HERE / "car.dbc").write_text(DBC)
    database = cantools.database.load_file(HERE / "car.dbc")
    chance = random.Random(1)
    values: dict[str, list[dict[str, str]]] = {}
    with can.CanutilsLogWriter(HERE / "car.log", channel="can0") as writer:
        for i in range(48):
            message = database.messages[i % 4]
            data = chance.randbytes(message.length)
            row = message.decode(data, decode_choices=False)
            assert all(math.isfinite(value) for value in row.values())
            values.setdefault(message.name, []).append({name: repr(value) for name, value in row.items()})
            frame = can.Message(1700000000 + i / 100, message.frame_id, message.is_extended_frame, data=data)
            frame.is_fd = len(data) > 8
            writer.on_message_received(frame)
    (HERE / "car.json").write_text(json.dumps(values) + "\n")


if __name__ == "__main__":
    main()
