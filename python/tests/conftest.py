import os
import subprocess
from pathlib import Path

import pytest
import unspool

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def repository():
    return REPOSITORY


@pytest.fixture(scope="session")
def drive():
    return REPOSITORY / "examples/data/drive.mcap"


@pytest.fixture(scope="session", autouse=True)
def unspool_binary(tmp_path_factory):
    """The host under test, as a Path: the one UNSPOOL_BINARY names, or else one built from this checkout."""
    folder = tmp_path_factory.mktemp("host")
    binary = Path(os.environ.get("UNSPOOL_BINARY") or folder / "unspool").resolve()
    if binary.parent == folder.resolve():
        environment = {**os.environ, "CGO_ENABLED": "0"}
        subprocess.run(["go", "build", "-o", binary, "./cmd/unspool"], cwd=REPOSITORY, env=environment, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNSPOOL_BINARY", str(binary))
        # The user's own plugins and cache stay out of the tests.
        patch.setenv("UNSPOOL_CACHE_DIR", "off")
        patch.setenv("XDG_DATA_HOME", str(folder / "data"))
        patch.delenv("UNSPOOL_PLUGIN_PATH", raising=False)
        yield binary


# A read of drive.mcap with each operator, in the form that Flight, HTTP and Spark take.
OPERATORS = {
    "select": {"topic": "/odom", "select": "degrees(yaw(pose.pose.orientation)) as yaw, pose.covariance[-1]"},
    "where": {"topic": "/scan", "where": "any(ranges < 5) and _row > 2 and range_max > 1", "fields": "header"},
    "explode": {"topic": "/tf", "explode": "transforms", "where": "transforms.child_frame_id like 'l%'"},
    "flat": {"topic": "/odom", "flat": True, "timestamps": "us"},
    "points": {"topic": "/scan", "points": True, "frame": "odom", "where": "x > 0"},
    "pose": {"topic": "/scan", "pose": "laser=odom:laser", "fields": "header"},
    "every": {"topic": "/odom", "every": "70ms", "match": "linear", "with": "imu=/imu", "with_offset": "imu=-30ms"},
}


@pytest.fixture(params=OPERATORS)
def operator(request, drive):
    """The settings of a read with one operator, and the rows that every front end must give for them."""
    settings = OPERATORS[request.param]
    keywords = {"with_" if key == "with" else key: value for key, value in settings.items()}
    rows = unspool.read(drive, **keywords).read_all().to_pylist()
    assert len(rows) > 1
    return settings, rows
