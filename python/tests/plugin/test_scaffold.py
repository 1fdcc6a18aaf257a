import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def project(host):
    host.run("plugin", "new", "rover", "--lang", "python", "--dir", "project")
    return host.folder / "project"


@pytest.mark.parametrize("kind", ["encoding", "record", "batch"])
def test_its_own_tests_pass(host, kind, unspool_binary):
    host.run("plugin", "new", "rover", "--kind", kind, "--lang", "python", "--dir", "project")
    project = host.folder / "project"
    (host.folder / "unspool").symlink_to(unspool_binary)
    environment = host.environment | {"PATH": f"{host.folder}:{host.environment['PATH']}"}
    done = subprocess.run([sys.executable, "-m", "unittest"], cwd=project, env=environment, capture_output=True)
    assert done.returncode == 0 and b"Ran 2 tests" in done.stderr, done.stderr


def test_an_encoding_is_installed(host):
    host.environment["XDG_DATA_HOME"] = str(host.folder / "data")
    host.run("plugin", "new", "floats", "--kind", "encoding", "--lang", "python", "--dir", "project")
    assert "unspool-encoding-floats" in host.run("plugin", "install", "project/encoding.py")[0]
    rows, _ = host.read("project/testdata/sample.mcap", "--topic", "/pose", "--start", "+1.8s")
    assert [row["x"] for row in rows] == [9.0, 9.5]


@pytest.mark.parametrize("name", ["venv", "Ann's venv"])
def test_an_installed_copy_outlives_the_activation(host, project, name):
    environment = host.folder / name
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    host.environment.pop("PYTHONPATH", None)
    host.environment |= {"XDG_DATA_HOME": str(host.folder / "data"), "PATH": str(environment / "bin")}
    assert "activate a virtual environment" in host.run("plugin", "install", "project/decoder.py", code=1)[1]

    packages = next(environment.glob("lib/python*/site-packages"))
    (packages / "outer.pth").write_text("\n".join(str(Path(entry).resolve()) for entry in sys.path))
    report, _ = host.run("plugin", "install", "project/decoder.py")
    assert f"It runs with {environment}/bin/python3" in report

    host.environment["PATH"] = "/nowhere"
    pin = re.search(r"rover=\w+", report)[0]
    rows, _ = host.read("project/testdata/sample.rover", "--topic", "/events", "--plugin-sha256", pin)
    assert [row["text"] for row in rows] == ["waypoint 0", "waypoint 1"]


def test_a_script_that_needs_its_folder_is_not_installed(host):
    host.environment["XDG_DATA_HOME"] = str(host.folder / "data")
    host.file("beside.py", b"read = None")
    _, error = host.run("plugin", "install", host.plugin("from beside import read"), code=2)
    assert "a copy of it alone does not" in error and "beside" in error
    assert not list((host.folder / "data/unspool/plugins").iterdir())
