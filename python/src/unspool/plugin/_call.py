"""The state of one request from the host: its cancellation, progress and warnings."""

import threading
from pathlib import Path

from ._fault import Fault, Stop
from ._siblings import Siblings

_MAX_WARNINGS = 100


class Call:
    """It belongs to the thread that creates it. Others only cancel it and read its mark."""

    def __init__(self) -> None:
        self.stopped = False
        self.steps = 0
        # The source's first failure is final, even if the parser catches it.
        self.failure: Fault | None = None
        # Whether the latest read of a file object met the end of the file.
        self.ran_out = False
        self.unreported_bytes = 0
        self.siblings = Siblings()
        # Of a read: the host's File message, how many workers it allows, and the bytes of rows that may wait.
        self.file = b""
        self.workers = 1
        self.credit = 0
        self._warnings: list[Fault] = []
        self._unshown = 0
        self._thread = threading.get_native_id()

    def cancel(self) -> None:
        self.stopped = True

    def step(self) -> None:
        """Shows progress, and unwinds the call if it is over."""
        self.steps += 1
        if self.stopped:
            raise Stop

    def fail(self, failure: Fault) -> Fault:
        self.failure = self.failure or failure
        self.stopped = True
        return failure

    def warn(self, warning: Fault, always: bool = False) -> None:
        # Many harmless warnings must not hide a more serious one.
        if always or len(self._warnings) < _MAX_WARNINGS or not self.has_warned(warning.kind):
            self._warnings.append(warning)
        else:
            self._unshown += 1

    def has_warned(self, kind: str) -> bool:
        return any(warning.kind == kind for warning in self._warnings)

    def count_warnings(self) -> tuple[int, int]:
        return len(self._warnings), self._unshown

    def forget_warnings(self, since: tuple[int, int]) -> None:
        """Goes back to what `count_warnings` gave."""
        shown, self._unshown = since
        del self._warnings[shown:]

    def take_warnings(self) -> list[Fault]:
        warnings, self._warnings = self._warnings, []
        if self._unshown:
            warnings.append(Fault(f"{self._unshown} more warnings are not shown", kind=warnings[-1].kind))
            self._unshown = 0
        return warnings

    def take_bytes_read(self) -> int:
        count, self.unreported_bytes = self.unreported_bytes, 0
        return count

    def mark(self) -> int:
        return self.steps + _input_of_thread(self._thread)


def _input_of_thread(thread: int) -> int:
    """Counts what Linux has seen a thread read, map or allocate, or is 0 elsewhere.

    A parser that opens the path itself may work for long without calling the SDK. Processor time would show that
    too, but would take an endless loop for progress.
    """
    task = Path(f"/proc/self/task/{thread}")
    total = 0
    try:
        status = (task / "stat").read_bytes().rpartition(b")")[2].split()
        total += int(status[7]) + int(status[9])  # minflt and majflt
        total += int((task / "io").read_bytes().split()[1])  # rchar
    except (OSError, IndexError):
        pass
    return total
