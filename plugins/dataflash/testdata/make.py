"""Writes the fixtures with pymavlink's packer: flight.bin as today's firmware logs, old.bin as that of 2014."""

import struct
from pathlib import Path
from typing import Any

from pymavlink.DFReader import DFFormat, DFReader_binary


class Writer:
    def __init__(self) -> None:
        self.data = b""
        self.types: dict[str, Any] = {}
        self.define("FMT", "BBnNZ", "Type,Length,Name,Format,Columns")

    def define(self, name: str, letters: str, columns: str) -> None:
        fmt = self.types[name] = DFFormat(128 + len(self.types), name, 0, letters, columns)
        self.add("FMT", fmt.type, 3 + struct.calcsize(fmt.msg_struct), name, letters, columns)

    def add(self, name: str, *values: Any) -> None:
        packed = [value.encode("latin-1") if isinstance(value, str) else value for value in values]
        self.data += DFReader_binary.make_msgbuf(None, self.types[name], packed)


def flight() -> bytes:
    log = Writer()
    log.define("UNIT", "QbZ", "TimeUS,Id,Label")
    log.define("MULT", "Qbd", "TimeUS,Id,Mult")
    log.define("FMTU", "QBNN", "TimeUS,FmtType,UnitIds,MultIds")
    log.define("ATT", "QcCeELgh", "TimeUS,Roll,Yaw,Alt,Dist,Lat,Half,Climb")
    log.define("MISC", "QbBHiIqfdMnNa", "TimeUS,b,B,H,i,I,q,f,d,M,n,N,a")
    log.define("FILE", "NZ", "FileName,Data")
    for i in range(20):
        log.add("ATT", 1000 * (i + 1), -125 * i, 35999, -7, 4_000_000_001, -353632621, 2.0**-24 * i, i)
    for key, label in {"s": "s", "d": "deg", "n": "m/s"}.items():
        log.add("UNIT", 21000, ord(key), label)
    for key, multiplier in {"F": 1e-6, "B": 0.009999999776482582}.items():
        log.add("MULT", 21000, ord(key), multiplier)
    log.add("FMTU", 21000, log.types["ATT"].type, "sdd----n", "FBB----B")
    items = struct.pack("<32h", *range(-16, 16))
    log.add("MISC", 22000, -1, 255, 65535, -2, 2**32 - 1, -3, 0.1, 0.1, 5, "four", "caf\xe9", items)
    log.add("FILE", "@SYS/x", b"\0\xff")
    return log.data


def old() -> bytes:
    log = Writer()
    log.define("GPS", "BIHLI", "Status,TimeMS,Week,Lat,T")
    log.define("ATT", "Ic", "TimeMS,Roll")
    log.define("MODE", "Mh", "Mode,ThrCrs")
    for i in range(3):
        log.add("ATT", 100 * i + 10, i)
        log.add("GPS", 3, 86_400_000 + 100 * i, 1800, 473977418, 100 * i + 20)
        log.add("MODE", i, 450)
    return log.data


if __name__ == "__main__":
    Path(__file__).with_name("flight.bin").write_bytes(flight())
    Path(__file__).with_name("old.bin").write_bytes(old())
