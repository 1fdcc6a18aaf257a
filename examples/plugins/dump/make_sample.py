"""Write sample.cart: two seconds of wheel speeds at 50 Hz, and the battery twice."""

import struct
from pathlib import Path

START_NS = 1_700_000_000_000_000_000

records = [b"CART"]
for tick in range(100):
    stamp = START_NS + tick * 20_000_000
    records.append(struct.pack("<QIIff", stamp, 1, 8, tick / 4, tick / 8))
    if tick % 50 == 0:
        records.append(struct.pack("<QIIfI", stamp, 2, 8, 24.5 - tick / 100, 90 - tick // 50))
Path(__file__).with_name("sample.cart").write_bytes(b"".join(records))
