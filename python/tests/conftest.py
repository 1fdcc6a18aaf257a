import os
import subprocess
from pathlib import Path

import pytest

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
