"""Worker processes, which read stretches side by side where threads would take turns at the GIL.

A worker is the plugin's own command, started again: a fork would copy the locks of gRPC's threads. It is in the
plugin's process group, and also ends when its standard input does, which only the plugin holds open.
"""

import os
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NamedTuple, NoReturn

import pyarrow as pa

from ._call import Call
from ._decoder import Sink
from ._fault import Fault, Stop, as_fault
from ._log import Loop
from ._source import Source
from ._stretches import Stretch, read_stretch

WORKER_VARIABLE = "UNSPOOL_PYTHON_WORKER_FD"
_CANCEL_SECONDS = 0.05
_PROGRESS_SECONDS = 0.5


class _Report(NamedTuple):
    """What a worker sends: rows, a warning, the end of its stretch, or only a sign of progress."""

    bytes_read: int
    topic: int = 0
    batch: tuple[pa.RecordBatch, Any, range] | None = None
    fault: Fault | None = None
    last: bool = False
    siblings: Sequence[bytes] = ()

    def size(self) -> int:
        return self.batch[0].nbytes + 8 * len(self.batch[2]) if self.batch else 0


class _Worker:
    def __init__(self, command: Sequence[str]) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            environment = os.environ | {WORKER_VARIABLE: str(theirs.fileno())}
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, env=environment, pass_fds=[theirs.fileno()]
            )

    def end(self) -> int:
        with self._process, self.pipe:
            self._process.kill()
        return self._process.returncode


class Pool:
    """The workers of all reads, at most one for each processor. They start when they are first needed."""

    def __init__(self) -> None:
        self.size = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        self._command = [sys.executable, *sys.orig_argv[1:]]
        self._slots = threading.Semaphore(self.size)
        self._idle: deque[_Worker] = deque()

    def take(self) -> _Worker | None:
        if not self._slots.acquire(blocking=False):
            return None
        try:
            return self._idle.pop()
        except IndexError:
            pass
        try:
            return _Worker(self._command)
        except BaseException:
            self._slots.release()
            raise

    def give_back(self, worker: _Worker) -> None:
        self._idle.append(worker)
        self._slots.release()

    def discard(self, worker: _Worker) -> int:
        self._slots.release()
        return worker.end()


@dataclass
class _Job:
    worker: _Worker | None
    reports: deque[_Report] = field(default_factory=deque)


class ParallelRead:
    """Writes the stretches' rows in order. A worker that is ahead waits once the host's credit is used up."""

    def __init__(self, pool: Pool, source: Source, loop: Loop, sinks: Sequence[Sink], batch_bytes: int) -> None:
        self._pool = pool
        self._source = source
        self._call = source._call
        self._loop = loop
        self._sinks = sinks
        self._jobs: deque[_Job] = deque()
        self._held = 0
        self._batch_bytes = batch_bytes

    def run(self, stretches: Iterator[Stretch], workers: int) -> None:
        # A reader that wants only the first rows has gone before any worker starts.
        read_stretch(self._source, self._loop, next(stretches), self._sinks)
        stretch = next(stretches, None)
        try:
            while stretch or self._jobs:
                if stretch and self._start(stretch, workers):
                    stretch = next(stretches, None)
                elif self._jobs:
                    self._receive()
                    self._deliver()
                elif stretch:  # Other reads have all the workers.
                    read_stretch(self._source, self._loop, stretch, self._sinks)
                    stretch = next(stretches, None)
        finally:
            for job in self._jobs:
                if job.worker:
                    self._pool.discard(job.worker)

    def _start(self, stretch: Stretch, workers: int) -> bool:
        if self._busy() >= workers or len(self._jobs) >= 2 * workers or (self._jobs and not self._has_room()):
            return False
        if not (worker := self._pool.take()):
            return False
        self._jobs.append(job := _Job(worker))
        try:
            worker.pipe.send((self._call.file, stretch))
        except OSError:
            self._crashed(job, worker)
        return True

    def _busy(self) -> int:
        return sum(job.worker is not None for job in self._jobs)

    def _has_room(self) -> bool:
        """Each worker has a batch in hand, and the one batch that is free of credit pays for the next."""
        return self._held + self._busy() * self._batch_bytes <= self._call.credit

    def _receive(self) -> None:
        jobs = self._jobs if self._has_room() else [self._jobs[0]]
        listening = [(job, job.worker) for job in jobs if job.worker]
        ready = wait([worker.pipe for _, worker in listening], _CANCEL_SECONDS)
        if self._call.stopped:
            raise Stop
        for job, worker in listening:
            if worker.pipe not in ready or not (job is self._jobs[0] or self._has_room()):
                continue
            try:
                report: _Report = worker.pipe.recv()
            except (EOFError, OSError):
                self._crashed(job, worker)
            self._call.unreported_bytes += report.bytes_read
            self._held += report.size()
            job.reports.append(report)
            if report.last:
                job.worker = None
                self._pool.give_back(worker)

    def _deliver(self) -> None:
        while self._jobs and self._jobs[0].reports:
            report = self._jobs[0].reports.popleft()
            self._call.step()
            if report.last:
                self._jobs.popleft()
                self._source._depend_on(map(os.fsdecode, set(report.siblings) - set(self._call.siblings.names())))
                if report.fault:
                    raise report.fault
            elif report.fault:
                self._sinks[report.topic].warn(report.fault)
            elif report.batch:
                values, log_time, rows = report.batch
                self._sinks[report.topic].write(values, log_time=log_time, rows=rows)
                self._held -= report.size()

    def _crashed(self, job: _Job, worker: _Worker) -> NoReturn:
        job.worker = None
        message = f"a worker process of the decoder ended with status {self._pool.discard(worker)}"
        raise Fault(f"{message}; --verbose shows what it printed, and --workers 1 uses none", kind="plugin-crashed")


class _Reporter:
    """A worker's end of its pipe."""

    def __init__(self, pipe: Connection) -> None:
        self.call = Call()
        self._pipe = pipe
        self._lock = threading.Lock()

    def send(self, **content: Any) -> None:
        with self._lock:
            self._pipe.send(_Report(self.call.take_bytes_read(), **content))

    def show_progress(self) -> NoReturn:
        shown = 0
        while True:
            time.sleep(_PROGRESS_SECONDS)
            with self._lock:
                if not self.call.stopped and (mark := self.call.mark()) != shown and self.call.steps:
                    shown = mark
                    self._pipe.send(_Report(0))


@dataclass
class _PipeSink:
    reporter: _Reporter
    topic: int

    def write(self, values: Any, *, log_time: Any = None, publish_time: Any = None, rows: Any = None) -> None:
        self.reporter.send(topic=self.topic, batch=(values, log_time, rows))

    def warn(self, warning: Fault | str) -> None:
        self.reporter.send(topic=self.topic, fault=Fault(warning) if isinstance(warning, str) else warning)


def work(loop: Loop, descriptor: int) -> NoReturn:
    """Makes this process a worker, until the plugin ends."""
    from ._stores import open_source  # These need the extra, which importing the package must be able to name.
    from ._wire import messages

    pipe = Connection(descriptor)
    reporter = _Reporter(pipe)
    threading.Thread(target=_end_with_plugin, daemon=True).start()
    threading.Thread(target=reporter.show_progress, daemon=True).start()
    while True:
        try:
            file, stretch = pipe.recv()
        except (EOFError, OSError):
            os._exit(0)
        call = reporter.call = Call()
        failure = None
        try:
            with ExitStack() as cleanup:
                source = open_source(messages.File.FromString(file), call, cleanup)
                read_stretch(source, loop, stretch, [_PipeSink(reporter, i) for i in range(len(stretch.topics))])
        except BaseException as error:
            failure = call.failure or as_fault(error)
        call.cancel()
        # A parser's own subclass of Fault may not survive pickling.
        fault = failure and Fault(failure.message, kind=failure.kind, offset=failure.offset, row=failure.row)
        reporter.send(fault=fault, last=True, siblings=call.siblings.names())


def _end_with_plugin() -> NoReturn:
    while os.read(0, 1):
        pass
    os._exit(0)
