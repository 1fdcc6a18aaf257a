import json
import textwrap

LOG = """
FORMAT = plugin.Format('toy', '1', extensions=['.toy'], options={'encoding': 'STORED:ACTUAL'}, resume=True)

def read(log):
    topic = log.payloads('/kv', plugin.Channel('kv', schema=b'\\xffvolts', metadata={'factor': '10'}))
    log.restartable()
    while log.next():
        topic.add(log.offset, log.read(2)[:1])
"""


def records(values):
    return bytes(byte for value in values for byte in (value, 0))


def install(host, arguments, code="", name="kv"):
    host.plugin(LOG)
    script = host.folder / f"unspool-encoding-{name}"
    script.write_text(
        "#!/usr/bin/env python3\nimport pyarrow as pa\nfrom unspool import plugin\n"
        f"{textwrap.dedent(code)}\nplugin.serve(plugin.Encoding({name!r}, '1', {arguments}))\n"
    )
    script.chmod(0o755)
    return script


def test_one_function_reads_and_follows(host):
    script = install(host, "decode=lambda payload: {'n': payload[0]}")
    log = host.file(content=records([5, 6, 7]))
    assert [row["n"] for row in host.read(log, "--where", "n > 5")[0]] == [6, 7]
    assert "rows 3" in host.run("plugin", "test", script, log)[0]
    follow = ("follow", log, "--topic", "/kv", "--checkpoint", "at", "--once")
    assert len(host.run(*follow)[0].splitlines()) == 3
    host.file(content=records([5, 6, 7, 8]))
    assert [json.loads(line)["n"] for line in host.run(*follow)[0].splitlines()] == [8]


def test_parse_gets_what_is_stored_and_a_misfit_costs_one_row(host):
    code = """
    def parse(channel):
        name, factor = channel.schema[1:].decode(), int(channel.metadata['factor'])
        return [(name, pa.int8())], lambda payload: (factor // payload[0] * payload[0] ** 2,)
    """
    install(host, "parse=parse", code, name="scaled")
    log = host.file(content=records([1, 0, 2, 5, 10]))
    _, stderr = host.run("read", log, code=1)
    assert "unspool-encoding-kv" in stderr and "--option encoding=kv:ACTUAL" in stderr
    rows, stderr = host.read(log, "--option", "encoding=kv:scaled", "--on-damage", "skip")
    assert [(row["_row"], row["volts"]) for row in rows] == [(0, 10), (2, 20), (3, 50), (4, 100)]
    assert "row 1 of /kv does not fit its schema: ZeroDivisionError" in stderr
    (stored,) = json.loads(host.run("schema", log, "--stored", "--json")[0])
    assert (stored["schema_base64"], stored["metadata"]) == ("/3ZvbHRz", {"factor": "10"})
