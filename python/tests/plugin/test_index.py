import os

INDEXED = """
    class Toy(plugin.Decoder):
        format = FORMAT

        def topics(self, source):
            version, _, rows = source.index.partition(b";")
            if version != b"1 %d" % source.size or not rows.endswith(b"."):
                with open(os.path.join(os.path.dirname(sys.argv[0]), "passes"), "a") as passes:
                    passes.write(".")
                rows = b"%d." % source.open().read().count(b"\\n")
            return [plugin.Topic("t", pa.schema({"n": pa.int64()}), rows=int(rows[:-1]))]

        def index(self, source, topics):
            return b"1 %d;%d." % (source.size, topics[0].rows)

        def read(self, source, request, out):
            out.write(pa.table({"n": pa.array(range(request.topic.rows), pa.int64())}))
"""


def test_a_later_run_gets_the_index(host):
    host.plugin(INDEXED, "Toy()")
    host.environment["UNSPOOL_CACHE_DIR"] = str(host.folder / "cache")
    host.environment.pop("UNSPOOL_NO_CACHE", None)
    name = host.file(content=b"a\nb\nc\n")
    os.utime(host.folder / name, (1e9, 1e9))  # Nothing is kept about a file that has only just been written.
    for _ in range(2):
        rows, _ = host.read(name)
        assert [row["n"] for row in rows] == [0, 1, 2]
    assert (host.folder / "passes").read_text() == "."
