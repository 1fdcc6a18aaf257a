"""Memory that the host writes batches to, and Arrow uses in place. internal/handoff describes the protocol."""

import collections
import contextlib
import ctypes
import functools
import mmap
import os
import socket
import struct
import sys
import threading
import weakref

import pyarrow as pa

from ._errors import UnspoolError

VARIABLE = "UNSPOOL_HANDOFF_V1"
_HUGE_PAGE = 2 << 20
# Shared pages pay when they are reused. Batches that are kept beyond this come on stdout, into Arrow's pool, which
# has pages at hand from earlier tables; a memory file's are always new.
_ARENA_BYTES = 32 << 20
_MAX_RETURNS_IN_REPLY = 64
_MAP_FIXED = 0x10


class Arena:
    """One memory file in one mapping, which lasts as long as any batch in it and needs no descriptor."""

    def __init__(self, memory: int, size: int) -> None:
        self._mapping = _Mapping(memory, size)
        self._replies, theirs = socket.socketpair()
        for end in (self._replies, theirs):
            end.setblocking(True)  # Whatever socket.setdefaulttimeout says.
        # The host inherits these, and then the caller closes them.
        self.descriptors = (memory, theirs.detach())
        self.offer = ",".join(f"{fd}:{os.fstat(fd).st_ino}" for fd in self.descriptors)
        # Reentrant, because the collector can drop a batch at any moment.
        self._lock = threading.RLock()
        self._pieces_on_page: collections.Counter[int] = collections.Counter()
        self._returns: collections.deque[int] = collections.deque()
        self._closed = False
        self._forked = False

    def take(self, offset: int, size: int) -> pa.Buffer:
        """Return a piece that the host has announced, and give it back those that have been dropped."""
        with self._lock:
            if self._closed or not 0 <= offset < offset + size <= self._mapping.size:
                raise UnspoolError("host-failed", "the `unspool` process sent a batch outside its shared memory")
            self._pieces_on_page.update(_pages(offset, size))
            piece = _Piece(self, offset, size)
            returns = [self._returns.popleft() for _ in range(min(len(self._returns), _MAX_RETURNS_IN_REPLY))]
            if self._forked:  # Nothing can be reused any more, so the rest must come on stdout.
                self._replies.close()
            # The host may have ended, and its exit status tells how.
            with contextlib.suppress(OSError):
                reply = struct.pack(f"<{1 + len(returns)}q", len(returns), *returns)
                self._replies.sendall(reply, socket.MSG_NOSIGNAL)
        return pa.foreign_buffer(self._mapping.address + offset, size, piece)

    def drop(self, offset: int, size: int) -> None:
        if self._forked:
            return
        with self._lock:
            self._pieces_on_page.subtract(_pages(offset, size))
            if self._closed:
                self._free_unused(_pages(offset, size))
            else:
                self._returns.append(offset)

    def close(self) -> None:
        """Keep only what batches use. The host has ended."""
        with self._lock:
            self._closed = True
            self._replies.close()
            pages = max(self._pieces_on_page, default=-1) + 1
            self._free_unused(range(pages))
            if not self._forked:
                self._mapping.free(pages * _HUGE_PAGE, self._mapping.size)
            self._mapping.shorten(pages * _HUGE_PAGE)

    def before_fork(self) -> None:
        """Neither process can tell which batches the other still uses, so from now on none is reused or freed."""
        self._forked = True

    def after_fork_in_child(self) -> None:
        self._replies.close()

    def _free_unused(self, pages: range) -> None:
        for page in pages:
            if not self._pieces_on_page[page] and not self._forked:
                self._mapping.free(page * _HUGE_PAGE, (page + 1) * _HUGE_PAGE)


def new_arena() -> Arena | None:
    """Return an arena with no pages yet, or None if the system allows none."""
    if sys.platform != "linux" or sys.maxsize < 2**32 or not hasattr(os, "memfd_create"):
        return None
    import fcntl

    with contextlib.suppress(OSError), contextlib.ExitStack() as on_failure:
        memory = os.memfd_create("unspool", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        on_failure.callback(os.close, memory)
        os.ftruncate(memory, _ARENA_BYTES)
        # Touching a mapping past the end of its file would crash the interpreter.
        fcntl.fcntl(memory, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
        arena = Arena(memory, _ARENA_BYTES)
        on_failure.pop_all()
        return arena
    return None


class _Piece:
    """The owner of an Arrow buffer, which goes with the last array that uses it."""

    def __init__(self, arena: Arena, offset: int, size: int) -> None:
        weakref.finalize(self, arena.drop, offset, size).atexit = False


def _pages(offset: int, size: int) -> range:
    return range(offset // _HUGE_PAGE, (offset + size - 1) // _HUGE_PAGE + 1)


class _Mapping:
    """Unlike an `mmap.mmap`, it holds no descriptor, and starts where huge pages can be mapped."""

    def __init__(self, memory: int, size: int) -> None:
        self._libc = _libc()
        self._start = self._end = 0
        self._start = self._map(0, size + _HUGE_PAGE, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1)
        self._end = self._start + size + _HUGE_PAGE
        self.address, self.size = self._start + -self._start % _HUGE_PAGE, size
        # Writable, since libraries such as PyTorch write to arrays that are marked read-only.
        self._map(self.address, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | _MAP_FIXED, memory)
        # A core dump would give a page to every hole.
        self._libc.madvise(self.address, size, mmap.MADV_DONTDUMP)

    def free(self, start: int, end: int) -> None:
        self._libc.madvise(self.address + start, end - start, mmap.MADV_REMOVE)

    def shorten(self, size: int) -> None:
        end, self._end, self.size = self._end, self.address + size, size
        self._libc.munmap(self._end, end - self._end)

    def __del__(self) -> None:
        if self._end > self._start:
            self._libc.munmap(self._start, self._end - self._start)

    def _map(self, address: int, size: int, protection: int, flags: int, descriptor: int) -> int:
        mapped: int = self._libc.mmap(address, size, protection, flags, descriptor, 0)
        if mapped == -1:
            raise OSError(ctypes.get_errno(), "mmap failed")
        return mapped


@functools.cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    span = (ctypes.c_void_p, ctypes.c_size_t)
    libc.mmap.argtypes = [*span, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
    libc.mmap.restype = ctypes.c_ssize_t
    libc.madvise.argtypes = [*span, ctypes.c_int]
    libc.munmap.argtypes = span
    return libc
