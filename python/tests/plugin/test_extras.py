import json

EXTRAS = """
    class Toy(plugin.Decoder):
        format = FORMAT

        def topics(self, source):
            yield plugin.Topic("t", pa.schema({"at": pa.int64()}), clock=(["at"], "us"))

        def read(self, source, request, out):
            out.write(pa.table({"at": [5, 6, 9]}))

        def extras(self, source):
            yield plugin.Metadata("robot", {"serial": "7"})
            yield plugin.Attachment("../stored", range(2, 5), media_type="text/plain")
            yield plugin.Attachment("made", b"hello")
"""


def test_metadata_and_attachments(host):
    host.plugin(EXTRAS, "Toy()")
    name = host.file(content=b"0123456789")
    info = json.loads(host.run("info", name, "--json")[0])
    assert [(t["rows"], t["largest_gap_ns"], t["largest_gap_start"]) for t in info["topics"]] == [(3, 3000, 6000)]
    assert info["metadata"] == [{"name": "robot", "values": {"serial": "7"}}]
    assert [(a["name"], a["bytes"]) for a in info["attachments"]] == [("../stored", 3), ("made", 5)]
    assert host.run("attachment", name, "../stored")[0] == "234"
    assert host.run("attachment", name, "made")[0] == "hello"
