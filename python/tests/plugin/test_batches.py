import re
import struct

import pytest

COLUMNS = """
    from dataclasses import dataclass
    import numpy as np

    RECORD = np.dtype([("time", "<i8"), ("n", "<i4")])

    @dataclass
    class Blocks(plugin.Topic):
        blocks: list

    class Toy(plugin.Decoder):
        format = FORMAT

        def topics(self, source):
            count, rest = divmod(source.size, RECORD.itemsize)
            if rest:
                source.warn(plugin.Fault("the last record is cut", kind="truncated-file"))
            schema = pa.schema({"n": pa.int32(), "parity": pa.dictionary(pa.int32(), pa.string())})
            blocks = [range(start, min(start + 64, count)) for start in range(0, count, 64)]
            return [Blocks(name, schema, blocks, rows=count, has_log_time=True, has_publish_time=True) for name in "ab"]

        def splits(self, source, topic):
            return map(plugin.Split, topic.blocks)

        def read(self, source, request, out):
            for block in request.topic.blocks:
                if request.rows is None or any(r.start < block.stop and block.start < r.stop for r in request.rows):
                    records = np.frombuffer(source.read_at(12 * block.start, 12 * len(block)), RECORD)
                    parity = pa.array([f"{block.start}/{n % 2}" for n in records["n"]]).dictionary_encode()
                    values = pa.table({"n": records["n"], "parity": parity})
                    if request.columns is not None:
                        values = values.select(request.columns)
                    out.write(values, log_time=records["time"], publish_time=records["time"] - 1, rows=block)
"""


def test_the_rules_with_splits_hints_and_dictionaries(host):
    script = host.plugin(COLUMNS, "Toy()")
    name = host.file(content=b"".join(struct.pack("<qi", 10 * i, i) for i in range(200)))
    rows, _ = host.read(name, "--topic", "b", "--where", "n = 131")
    assert rows == [{"_row": 131, "_index": 1310, "n": 131, "parity": "128/1"}]
    report, _ = host.run("plugin", "test", script, name)
    assert "splits" in next(line for line in report.splitlines() if "passed" in line)


TABLE = """
    class Toy(plugin.Decoder):
        format = FORMAT

        def topics(self, source):
            yield plugin.Topic("t", pa.schema({"at": pa.int64()}), clock=(["at"], "us"))

        def read(self, source, request, out):
            out.write(pa.table({"at": [5, 6]}))
            out.write(pa.record_batch({"at": [7]}))
            %s
"""


def test_a_field_as_the_clock_and_a_cut(host):
    host.plugin(TABLE % "raise EOFError", "Toy()")
    rows, warnings = host.read(host.file())
    assert [(row["_row"], row["_index"]) for row in rows] == [(0, 5000), (1, 6000), (2, 7000)]
    assert "truncated-file" in warnings


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("out.write({'at': [8]})", "writes a dict"),
        ("out.write(pa.table({'at': [8.5]}))", "differ in their columns"),
        ("out.write(pa.table({'at': [8]}), rows=[3, 4])", "1 rows with 2 values of row_number"),
    ],
)
def test_a_wrong_batch_is_named(host, statement, message):
    host.plugin(TABLE % statement, "Toy()")
    _, error = host.run("read", host.file(), code=1)
    assert "plugin-protocol" in error and message in error


def test_the_examples_of_the_manual(host, repository):
    records, _, batches = re.findall(r"```python\n(.*?)```", (repository / "docs/python-decoders.md").read_text(), re.S)
    for name, code in {"rover": records, "volts": f"#!/usr/bin/env python3\n{batches}"}.items():
        (host.folder / host.file(f"unspool-decoder-{name}", code.encode())).chmod(0o755)
    parser = "import types\ndef parse(path): yield types.SimpleNamespace(name='/a', time_ns=5, values={'n': 1})"
    host.file("rover_parser.py", parser.encode())
    assert host.read(host.file("a.rover"))[0] == [{"_row": 0, "_index": 5, "n": 1}]
    rows, warnings = host.read(host.file("a.volts", struct.pack("<qfb", 5, 1.5, 0)))
    assert rows == [{"_row": 0, "_index": 5, "volts": 1.5}] and "truncated-file" in warnings
