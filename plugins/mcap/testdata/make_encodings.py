"""Write encodings.mcap with the Python mcap and protobuf packages, and flatc.

Each topic has three messages, whose first field counts from 0.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from google.protobuf.duration_pb2 import Duration
from mcap.writer import Writer
from mcap_protobuf.schema import build_file_descriptor_set

ROWS = range(3)
TEXTS = [json.dumps({"n": n, "unit": "m"}).encode() for n in ROWS]


def flatbuffers() -> tuple[bytes, list[bytes]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "s.fbs").write_text("namespace demo; table Sample { n: short; unit: string; } root_type Sample;")
        for n in ROWS:
            (folder / f"{n}.json").write_bytes(TEXTS[n])
        subprocess.run(["flatc", "--binary", "--schema", "s.fbs"], cwd=folder, check=True)
        subprocess.run(["flatc", "--binary", "s.fbs", *(f"{n}.json" for n in ROWS)], cwd=folder, check=True)
        return (folder / "s.bfbs").read_bytes(), [(folder / f"{n}.bin").read_bytes() for n in ROWS]


def main() -> None:
    bfbs, tables = flatbuffers()
    descriptors = build_file_descriptor_set(Duration).SerializeToString()
    durations = [Duration(seconds=n, nanos=5).SerializeToString() for n in ROWS]
    properties = {"type": "object", "properties": {"n": {"type": "integer"}, "unit": {"type": "string"}}}
    topics: list[tuple[str, tuple[str, str, bytes] | None, str, list[bytes]]] = [
        ("/protobuf", ("google.protobuf.Duration", "protobuf", descriptors), "protobuf", durations),
        ("/flatbuffer", ("demo.Sample", "flatbuffer", bfbs), "flatbuffer", tables),
        ("/json", ("Sample", "jsonschema", json.dumps(properties).encode()), "json", TEXTS),
        ("/json/no-schema", None, "json", TEXTS),
        ("/json/empty-schema", ("Sample", "jsonschema", b""), "json", TEXTS),
        ("/json/empty-other-schema", ("Sample", "json", b""), "json", TEXTS),
        ("/json/any-object", ("Sample", "jsonschema", b'{"type": "object"}'), "json", TEXTS),
        ("/bad/protobuf", ("demo.Missing", "protobuf", descriptors), "protobuf", durations),
        ("/bad/flatbuffer", ("demo.Sample", "flatbuffer", b"table Sample {}"), "flatbuffer", tables),
        ("/bad/json", ("Sample", "jsonschema", b"{"), "json", TEXTS),
        ("/bad/bson", None, "bson", [bytes([n]) for n in ROWS]),
    ]
    with (Path(__file__).parent / "encodings.mcap").open("wb") as out:
        writer = Writer(out)
        writer.start(library="")
        for topic, schema, encoding, payloads in topics:
            channel = writer.register_channel(topic, encoding, writer.register_schema(*schema) if schema else 0)
            for n, payload in enumerate(payloads):
                writer.add_message(channel, 1000 + 10 * n, payload, 1000 + 10 * n)
        writer.finish()


if __name__ == "__main__":
    main()
