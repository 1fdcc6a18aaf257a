"""Runs the examples of docs/guide.md and the README, and compares what they print with what the pages show.

A console block has commands after "$ ", each with its output. A Python block counts if a text block follows it.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
EXAMPLE = re.compile(r"^```console\n([^`]*)^```$|^```python\n([^`]*)^```\n\n```text\n([^`]*)^```$", re.MULTILINE)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
SHOWN_ADDRESS = "127.0.0.1:8816"


def sections():
    """Each section has a folder of its own, since a reader may begin at any of them."""
    for page in ("README.md", "docs/guide.md"):
        for section in (REPOSITORY / page).read_text(encoding="utf-8").split("\n## "):
            if EXAMPLE.search(section):
                yield pytest.param(section, id=section.partition("\n")[0].strip("# "))


def lines(text):
    return [line.rstrip() for line in text.rstrip().splitlines()]


def run(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stdout
    return lines(done.stdout)


def serve(command, cleanup):
    """Starts the page's server on free ports, and returns its HTTP address."""
    command = command.replace(SHOWN_ADDRESS, "127.0.0.1:0") + " --listen 127.0.0.1:0"
    server = cleanup.enter_context(subprocess.Popen(command.split(), stdout=subprocess.PIPE, text=True))
    cleanup.callback(server.terminate)
    return next(line for line in server.stdout if line.startswith("http on ")).strip().rpartition("//")[2]


@pytest.mark.parametrize("section", list(sections()))
def test_examples_print_what_the_page_shows(section, unspool_binary, tmp_path, monkeypatch):
    shutil.copytree(REPOSITORY / "examples", tmp_path / "examples")
    (tmp_path / "unspool").symlink_to(unspool_binary)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("COLUMNS", "LINES", "UNSPOOL_TOKEN"):
        monkeypatch.delenv(name, raising=False)

    address = None
    with ExitStack() as cleanup:
        for console, program, printed in EXAMPLE.findall(section):
            if program:
                assert run(sys.executable, "-c", program) == lines(printed)
            for command, shown in COMMAND.findall(console):
                if command.startswith("unspool serve "):
                    address = serve(command, cleanup)
                    continue
                if SHOWN_ADDRESS in command:
                    command = command.replace(SHOWN_ADDRESS, address)
                assert run("bash", "-o", "pipefail", "-c", command) == lines(shown), command
