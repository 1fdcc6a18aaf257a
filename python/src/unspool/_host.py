"""One run of the host process: its output, its warnings and how it ended."""

import collections
import contextlib
import copy
import errno
import io
import json
import os
import socket
import subprocess
import sys
import threading
import warnings
import weakref
from collections.abc import Sequence
from types import FrameType
from typing import IO, Any, cast

from ._arena import VARIABLE, Arena, new_arena
from ._binary import find_binary
from ._errors import UnspoolError, UnspoolWarning

# Room for a whole batch, so that the two processes seldom wait for each other.
_CHANNEL_BYTES = 4 << 20
_SECONDS_TO_END = 5


class Host:
    """A running command. It is ended by `stop`, when it is collected, and when Python exits.

    With a `token` it is a server. Its stdin is then a pipe that only this process holds, and Ctrl-C does not reach it.
    """

    def __init__(
        self, command: str, arguments: Sequence[str], stdin: IO[bytes] | None = None, token: str | None = None
    ) -> None:
        command_line = [find_binary(), command, "--log-format=json", *arguments]
        self._owner = os.getpid()
        with _starting:
            self.arena = new_arena() if command in ("read", "exec") else None
            if self.arena:
                _arenas.add(self.arena)
            self._process, self.stdout = _start(command_line, stdin, self.arena, token)
            self.stop = weakref.finalize(self, _stop, self._process, self.stdout, self.arena, self._owner)
            self._stderr = cast(io.BufferedReader, self._process.stderr)
            _hosts.add(self)
        self._log = _Log(self._stderr)
        self._log.start()

    def check_owner(self) -> None:
        """Raise in a forked child, where reading would take rows from the parent."""
        if os.getpid() != self._owner:
            remedy = "call `read` in the child, or hand it a table from `read_all`"
            raise UnspoolError("invalid-request", f"a reader cannot be used in a forked child; {remedy}")

    def warn(self) -> None:
        """Issue the warnings so far, in the caller's thread so that its filters can make them errors."""
        while self._log.warnings:
            warnings.warn(self._log.warnings.popleft(), stacklevel=depth_of_caller())

    def finish(self) -> None:
        """Wait for the end, and raise unless the output was complete."""
        status = self._process.wait()
        self._log.join()
        self.stop()
        self.warn()
        if self._log.error:
            raise copy.copy(self._log.error)
        if status != 0:
            how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
            raise UnspoolError("host-failed", "\n".join([f"the `unspool` process {how}", *self._log.other_lines]))


# Forks wait for this lock. While a host starts, Python holds the writing ends of its pipes, and a child that inherited
# them would keep the output from ending for as long as it lived.
_starting = threading.RLock()
_hosts: weakref.WeakSet[Host] = weakref.WeakSet()
_arenas: weakref.WeakSet[Arena] = weakref.WeakSet()


def _before_fork() -> None:
    _starting.acquire()
    for arena in _arenas:
        arena.before_fork()


def _after_fork_in_child() -> None:
    """Let go of the parent's hosts, which must see their output close when the parent dies."""
    _starting.release()
    for host in _hosts:
        # The raw files have no locks, which threads that the child lacks may hold.
        host.stdout.raw.close()
        host._stderr.raw.close()
        if host._process.stdin:
            cast(io.BufferedWriter, host._process.stdin).raw.close()
    _hosts.clear()
    for arena in _arenas:
        arena.after_fork_in_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_starting.release, after_in_child=_after_fork_in_child)


def run_for_json(command: str, arguments: Sequence[str]) -> Any:
    host = Host(command, arguments)
    try:
        output = host.stdout.read()
        host.finish()
    finally:
        host.stop()
    return json.loads(output)


class _Log(threading.Thread):
    """Drains stderr, so that the host never waits to write it."""

    def __init__(self, stderr: IO[bytes]) -> None:
        super().__init__(name="unspool-stderr", daemon=True)
        self._stderr = stderr
        self.warnings: collections.deque[UnspoolWarning] = collections.deque()
        self.error: UnspoolError | None = None
        # What is not JSON comes from a crash, whose first lines give the cause.
        self.other_lines: list[str] = []

    def run(self) -> None:
        with self._stderr:
            for line in self._stderr:
                try:
                    self._take(json.loads(line))
                except (ValueError, LookupError, TypeError):
                    if len(self.other_lines) < 20:
                        self.other_lines.append(line.decode(errors="replace").rstrip())

    def _take(self, entry: dict[str, Any]) -> None:
        if "warning" in entry:
            self.warnings.append(UnspoolWarning._from_json(entry["warning"]))
        elif "error" in entry:
            self.error = UnspoolError._from_json(entry["error"])
        elif "log" in entry:
            print(f"{entry['log']['plugin']}: {entry['log']['message']}", file=sys.stderr)


def _start(
    command: list[str], stdin: IO[bytes] | None, arena: Arena | None, token: str | None
) -> tuple[subprocess.Popen[bytes], io.BufferedReader]:
    with contextlib.ExitStack() as always, contextlib.ExitStack() as on_failure:
        if arena:
            on_failure.callback(arena.close)
            for descriptor in arena.descriptors:
                always.callback(os.close, descriptor)
        ours, theirs = _channel()
        always.callback(os.close, theirs)
        stdout = on_failure.enter_context(open(ours, "rb"))
        variables = {VARIABLE: arena.offer} if arena else {"UNSPOOL_TOKEN": token} if token else None
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE if token else stdin or subprocess.DEVNULL,
                stdout=theirs,
                stderr=subprocess.PIPE,
                pass_fds=arena.descriptors if arena else (),
                env={**os.environ, **variables} if variables else None,
                start_new_session=bool(token),
            )
        except OSError as error:
            if error.errno == errno.E2BIG:
                remedy = "name a folder or a glob in place of its files, or put the selection in a plan"
                raise UnspoolError("invalid-request", f"the call is too long for a command line; {remedy}") from error
            raise UnspoolError("host-failed", f"{command[0]} cannot be started: {error.strerror}") from error
        on_failure.pop_all()
    return process, stdout


def _channel() -> tuple[int, int]:
    """Return the ends to read and to write. A socket carries batches in about half the processor time of a pipe."""
    if os.name == "nt":
        return os.pipe()
    ours, theirs = socket.socketpair()
    for end in (ours, theirs):
        end.setblocking(True)  # Whatever socket.setdefaulttimeout says.
    with contextlib.suppress(OSError):  # The system may allow less.
        theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _CHANNEL_BYTES)
    return ours.detach(), theirs.detach()


def _stop(process: subprocess.Popen[bytes], stdout: io.BufferedReader, arena: Arena | None, owner: int) -> None:
    if os.getpid() != owner:  # A forked child must leave its parent's read alone.
        return
    # Asked first, the host ends its plugins and removes its temporary files.
    process.terminate()
    try:
        process.wait(_SECONDS_TO_END)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()
        process.wait()
        # The raw file has no lock, which a thread in the middle of a read would hold.
        stdout.raw.close()
        if process.stdin:
            process.stdin.close()
        if arena:
            arena.close()


def depth_of_caller() -> int:
    """Return the `stacklevel` of the first frame outside this package and pyarrow."""
    depth = 1
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").startswith(("unspool.", "pyarrow.")):
        frame, depth = frame.f_back, depth + 1
    return depth
