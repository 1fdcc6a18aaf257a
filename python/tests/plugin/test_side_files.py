import json
import os

PROBED = """
    def probe(name, head):
        return True if head.startswith(b"toy") else False if head.startswith(b"launch") else None

    FORMAT = plugin.Format("toy", "1", extensions=[".log"], probe=probe)

    def read(log):
        log.topic("files").add(1, {"name": log.source.name})
"""

SCALED = """
    def read(log):
        try:
            scale = int(log.source.sibling(".scale").open().read())
        except plugin.Fault:
            scale = 1
        log.topic("rows").add(1, {"scale": scale})
"""


def test_a_probe_declines_and_claims(host):
    host.plugin(PROBED)
    (host.folder / "logs").mkdir()
    for name, content in {"a.log": b"any", "b.txt": b"toy", "launch.log": b"launch"}.items():
        host.file(f"logs/{name}", content)
    rows, warnings = host.read("logs")
    assert [row["name"] for row in rows] == ["a.log", "b.txt"]
    assert "launch.log" in warnings
    assert len(host.read("logs/launch.log", "--format", "toy")[0]) == 1


def test_a_sibling_converts_again(host):
    host.plugin(SCALED)
    name = host.file()
    for scale in (1, 2):
        if scale > 1:
            host.file(".scale", b"%d" % scale)
        host.run("sync", name, "-o", "lake")
        assert host.read("lake", "--topic", "rows")[0][0]["scale"] == scale


def test_a_running_plugin_lists_again_after_a_sibling_has_changed(host):
    host.plugin(SCALED)
    name = host.file()
    os.utime(host.folder / name, (1, 1))
    flags = ["--checkpoint", "place", "--on-change", "reread", "--poll", "50ms", "--limit", "2"]
    with host.start("follow", name, *flags) as follower:
        try:
            assert json.loads(follower.stdout.readline())["scale"] == 1
            host.file("next", b"2")
            os.rename(host.folder / "next", host.folder / ".scale")
            stdout, stderr = follower.communicate(timeout=60)
        finally:
            follower.kill()
    assert json.loads(stdout)["scale"] == 2
    assert "cannot resume" in stderr and ".scale has changed" in stderr
