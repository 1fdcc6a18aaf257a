import gzip
import http.server
import json
import struct
import threading

import pytest

NUMBERS = b"".join(struct.pack("<qi", 10 * i, i) for i in range(300))

PARSERS = """
    LAYOUT = struct.Struct("<qi")

    def by_file(log):
        file = log.source.open()
        while data := file.read(LAYOUT.size):
            yield LAYOUT.unpack(data)

    def by_path(log):
        path = log.source.path()
        assert path.endswith(".toy"), path
        data = open(path, "rb").read()
        yield from LAYOUT.iter_unpack(data[: len(data) // 12 * 12])
        if len(data) % 12:
            raise EOFError

    def by_log(log):
        while log.next():
            yield log.unpack(LAYOUT)

    def read(log):
        for stamp, n in globals()[log.source.options["mode"]](log):
            log.topic("odd" if n % 2 else "even").add(stamp, {"n": n})
"""


@pytest.mark.parametrize("mode", ["by_file", "by_path", "by_log"])
def test_a_cut_and_compressed_file(host, mode):
    host.plugin(PARSERS)
    name = host.file("log.toy.gz", gzip.compress(NUMBERS[:-5]))
    rows, warnings = host.read(name, "--topic", "odd", "--start", "2940", "--option", f"mode={mode}")
    assert rows == [{"_row": 147, "_index": 2950, "n": 295}, {"_row": 148, "_index": 2970, "n": 297}]
    assert "truncated-file" in warnings


class Ranges(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        first, _, last = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")
        first = int(first)
        body = NUMBERS[first : int(last) + 1 if last else None]
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(NUMBERS)}")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"1"')
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


@pytest.mark.parametrize("mode", ["by_file", "by_path"])
def test_a_remote_file(host, mode):
    host.plugin(PARSERS)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/log.toy"
        try:
            rows, _ = host.read(url, "--topic", "odd", "--option", f"mode={mode}")
        finally:
            server.shutdown()
    assert [row["n"] for row in rows] == list(range(1, 300, 2))


def test_the_rules(host):
    """The checker also serves the file through the host, as remote storage is served."""
    report, _ = host.run("plugin", "test", host.plugin(PARSERS), host.file(content=NUMBERS), "--option", "mode=by_path")
    assert "source-errors, cut-files" in report


def test_a_parser_cannot_swallow_a_storage_error(host):
    script = host.plugin(
        PARSERS
        + """
    def careless(log):
        try:
            yield from by_file(log)
        except plugin.Fault:
            pass
    """
    )
    host.run("plugin", "test", script, host.file(content=NUMBERS), "--option", "mode=careless")


def test_an_exception_after_some_rows(host):
    host.plugin("""
        def read(log):
            log.topic("t").add(1, {"n": 1})
            {}["key"]
    """)
    _, error = host.run("read", host.file(), code=1)
    for part in ("corrupt-file", "log.toy", "KeyError: 'key'", "unspool-decoder-toy, line 9"):
        assert part in error
    rows, warnings = host.read("log.toy", "--on-damage", "skip")
    assert [row["n"] for row in rows] == [1]
    assert "nothing after it can be read" in warnings


@pytest.mark.parametrize(
    ("statement", "kind", "cause"),
    [
        ("import no_such_parser", "plugin-crashed", "no_such_parser"),
        ("sys.exit('bad header')", "corrupt-file", "bad header"),
        ("raise plugin.Fault('too big', kind='limit-exceeded')", "limit-exceeded", "too big"),
        ("log.source.sibling('log.index')", "source-not-found", "log.index"),
        ("log.topic('t').add(1.5, {})", "plugin-protocol", "int of nanoseconds"),
        ("yield", "plugin-protocol", "returns a generator"),
        ("while log.next(): pass", "corrupt-file", "would never end"),
        ("log.topic('t', {'a': pa.int8()}); log.topic('t', {'a': pa.utf8()})", "ambiguous-topic", "schema changes"),
        ("[log.topic('t').add(1, {'a': a}) for a in (1, 'x')]", "unsupported-encoding", "the field a"),
    ],
)
def test_kinds(host, statement, kind, cause):
    host.plugin(f"def read(log):\n    {statement}")
    process = host.start("read", host.file(), "--topic", "t")
    _, error = process.communicate()
    assert process.returncode
    assert kind in error and cause in error and "log.toy" in error


@pytest.mark.parametrize("place", ["loop", "convert"])
@pytest.mark.parametrize(
    ("expression", "exception", "kind"),
    [
        ("lenght", "NameError", "plugin-crashed"),
        ("b''.decoed()", "AttributeError", "plugin-crashed"),
        ("len(1, 2)", "TypeError", "plugin-crashed"),
        ("int(b'?')", "ValueError", "corrupt-file"),
        ("__import__('struct').unpack('<I', b'')", "error", "corrupt-file"),
    ],
)
def test_damage_is_skipped_and_a_bug_is_not(host, place, expression, exception, kind):
    host.plugin(f"""
        def make(n):
            return [{expression} if n else n]

        def read(log):
            topic = log.topic("t", {{"n": pa.int8()}}, convert={"make" if place == "convert" else None})
            for n in range(2):
                topic.add(n, {"n" if place == "convert" else "make(n)"})
    """)
    _, error = host.run("read", host.file(), "--on-damage=skip", code=int(kind == "plugin-crashed"))
    for part in (f": {kind}: ", f"{exception}: ", "unspool-decoder-toy, line 8"):
        assert part in error


def test_the_end_of_a_payload_is_no_cut(host):
    host.plugin("""
        def read(log):
            while log.next():
                log.topic("t").add(1, {"line": log.line().decode()})
                raise EOFError
    """)
    assert "corrupt-file" in host.run("read", host.file(content=b"one\ntwo\n"), code=1)[1]


def test_a_misfit_costs_only_its_row(host):
    host.plugin("""
        def read(log):
            topic = log.topic("t", {"n": pa.int8(), "inner": pa.struct([("ns", pa.list_(pa.int8()))])})
            for n, ns in [(0, []), (1.5, []), (2.0, [1]), (300, []), (None, None), ("x", []), (6, [0.5]), (7, [7])]:
                topic.add(1, (n, {"ns": ns}))
            topic.add(1, (8,))
            topic.add(2**63, (9, None))
    """)
    assert "row 1 of t does not fit its schema: the field n is int8" in host.run("read", host.file(), code=1)[1]
    rows, _ = host.read("log.toy", "--on-damage", "skip")
    assert [(row["_row"], row["n"]) for row in rows] == [(0, 0), (2, 2), (4, None), (7, 7)]


def test_a_row_that_cannot_be_converted_keeps_its_number_though_the_loop_catches_all(host):
    host.plugin("""
        def convert(n):
            if n == 3 and MODE == "broken":
                import no_such_parser
            return None if n == 4 else [12 // (n - 1)]

        def read(log):
            global MODE
            MODE = log.source.options.get("mode")
            for n in range(5):
                try:
                    log.topic("t", {"n": pa.int8()}, convert=convert).add(n, n)
                except Exception as error:
                    log.warn(str(error))
    """)
    _, error = host.run("read", host.file(), "--limit", "2", code=1)
    assert "corrupt-file" in error and "row 1 of t cannot be made: ZeroDivisionError" in error
    rows, warnings = host.read("log.toy", "--on-damage", "skip")
    assert [(row["_row"], row["n"]) for row in rows] == [(0, -12), (2, 12), (3, 6)]
    assert "row 4 of t" in warnings
    assert "plugin-crashed" in host.run("read", "log.toy", "--on-damage=skip", "--option=mode=broken", code=1)[1]


def test_types_come_from_all_rows_and_buffers_may_be_reused(host):
    host.plugin("""
        import numpy as np

        def read(log):
            row = {"n": 0, "inner": {"ns": [0]}, "vector": np.zeros(1), "blob": bytearray(1), "pad": "x" * 2**20}
            for n in range(9):
                row["n"] = row["inner"]["ns"][0] = row["vector"][0] = row["blob"][0] = n
                log.topic("t").add(n, row)
            log.topic("t").add(9, {"n": 0.5, "late": True})
    """)
    rows, _ = host.read(host.file(), "--fields", "n,inner,vector,blob,late")
    first = {"_row": 1, "_index": 1, "n": 1.0, "inner": {"ns": [1]}, "vector": [1.0], "blob": "AQ==", "late": None}
    assert rows[1] == first
    assert (rows[9]["n"], rows[9]["late"], rows[9]["inner"]) == (0.5, True, None)


def test_rows_without_fields_and_topics_without_rows(host):
    host.plugin("""
        def read(log):
            log.topic("none", {"n": pa.int8()})
            log.topic("ticks", []).add(7, ())
    """)
    assert host.read(host.file(), "--topic", "ticks")[0] == [{"_row": 0, "_index": 7}]
    assert host.read("log.toy", "--topic", "none")[0] == []


def test_a_read_converts_only_its_topic_and_ends_at_its_last_row(host):
    host.plugin("""
        def read(log):
            print("pass", log.wanted and sorted(log.wanted))
            for name in "aab":
                log.topic(name, {"n": pa.int8()}, convert=lambda n: print("convert") or [n]).add(1, 1)
            print("end")
    """)
    _, log = host.read(host.file(), "--topic", "a", "--verbose")
    assert [log.count(word) for word in ("pass", "convert", "end")] == [2, 2, 1]
    assert "pass None" in log and "pass ['a']" in log


def test_own_times_and_an_optional_slash(host):
    host.plugin(
        """
        FORMAT = plugin.Format("toy", "1", extensions=[".toy"], optional_slash=True)

        def read(log):
            for stamp in 7, 5:
                log.topic("tf").add(stamp, {"n": stamp})
        """
    )
    [topic] = json.loads(host.run("topics", host.file(), "--json")[0])
    assert (topic["start"], topic["end"], "bounds" in topic) == (5, 7, False)
    assert [row["n"] for row in host.read("log.toy", "--topic", "/tf")[0]] == [7, 5]


PIECES = """
    class Toy(plugin.Decoder):
        format = FORMAT

        def topics(self, source):
            yield plugin.Topic("t", pa.schema({"text": pa.string(), "in_flight": pa.int64()}))

        def read(self, source, request, out):
            pieces = source.read_pieces([(1, 2), (5, 1), (1_500_003, 3), (0, 1), (source.size - 1, 9)])
            out.write(pa.table({"text": [b" ".join(pieces).decode()], "in_flight": [source.read_cost.in_flight]}))
"""


def test_pieces_of_a_local_file(host):
    host.plugin(PIECES, "Toy()")
    rows, _ = host.read(host.file(content=b"0123456789" * 200_000))
    assert [(row["text"], row["in_flight"]) for row in rows] == [("12 5 345 0 9", 1)]


def test_pieces_of_a_remote_file(host):
    host.plugin(PIECES, "Toy()")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            rows, _ = host.read(f"http://127.0.0.1:{server.server_port}/log.toy")
        finally:
            server.shutdown()
    assert rows[0]["in_flight"] > 1
    assert rows[0]["text"] == b" ".join([NUMBERS[1:3], NUMBERS[5:6], b"", NUMBERS[:1], NUMBERS[-1:]]).decode()
