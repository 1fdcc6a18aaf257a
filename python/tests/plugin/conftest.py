import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest


class Host:
    """Runs the host in a folder that is also its plugin folder."""

    def __init__(self, binary, folder):
        self.folder = folder
        self.command = [binary, "--plugin-dir", folder]
        path = [Path(sys.executable).parent, binary.parent, os.environ["PATH"]]
        self.environment = {**os.environ, "PATH": os.pathsep.join(map(str, path))}

    def plugin(self, code, decoder="plugin.Records(FORMAT, read)"):
        """Writes the decoder of the format toy."""
        script = self.folder / "unspool-decoder-toy"
        script.write_text(
            "#!/usr/bin/env python3\n"
            "import os, struct, sys, time\n"
            "import pyarrow as pa\n"
            "from unspool import plugin\n"
            "FORMAT = plugin.Format('toy', '1', extensions=['.toy'], options={'mode': 'what to do'})\n"
            f"{textwrap.dedent(code)}\n"
            f"plugin.serve({decoder})\n"
        )
        script.chmod(0o755)
        return script

    def file(self, name="log.toy", content=b"anything"):
        (self.folder / name).write_bytes(content)
        return name

    def start(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*self.command, *arguments], cwd=self.folder, env=self.environment, **pipes)

    def run(self, *arguments, code=0):
        with self.start(*arguments) as process:
            try:
                stdout, stderr = process.communicate(timeout=600)
            finally:
                process.kill()
        assert process.returncode == code, stdout[-2000:] + stderr
        return stdout, stderr

    def read(self, *arguments):
        """Returns the rows, and the warnings as text."""
        stdout, stderr = self.run("read", *arguments)
        return [json.loads(line) for line in stdout.splitlines()], stderr


@pytest.fixture(scope="session")
def without_pandas(tmp_path_factory):
    """A folder for PYTHONPATH. Plugins need no pandas, and where it is installed pyarrow takes half of each start to
    import it."""
    folder = tmp_path_factory.mktemp("without-pandas")
    (folder / "pandas.py").write_text("raise ImportError")
    return folder


@pytest.fixture
def host(unspool_binary, tmp_path, without_pandas, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(without_pandas), prepend=os.pathsep)
    return Host(unspool_binary, tmp_path)
