"""A server's reply, in the shape of a `Host`'s output, so that one reader serves both."""

import collections
import copy
import io
import os
import warnings
from collections.abc import Callable, Generator, Mapping
from typing import Any, TypeAlias

from ._errors import UnspoolError, UnspoolWarning
from ._host import depth_of_caller

# What a call yields: its bytes, with its warnings among them. It raises `UnspoolError` rather than end early.
Pieces: TypeAlias = Generator[bytes | UnspoolWarning, None, None]
# A call takes the name of what is asked, the request, and a function to tell how another thread can cancel it.
OnCancel: TypeAlias = Callable[[Callable[[], None]], None]
Call: TypeAlias = Callable[[str, Mapping[str, Any], OnCancel], Pieces]


class Reply:
    """One call under way. It is ended by `stop`, and when it is collected."""

    arena = None

    def __init__(self, call: Call, name: str, request: Mapping[str, Any]) -> None:
        self._owner = os.getpid()
        self._cancels: list[Callable[[], None]] = []
        self._body = _Body(call(name, request, self._cancels.append))
        self.stdout = io.BufferedReader(self._body)

    def check_owner(self) -> None:
        if os.getpid() != self._owner:
            raise UnspoolError("invalid-request", "a reader cannot be used in a forked child; call `read` in the child")

    def warn(self) -> None:
        while self._body.warnings:
            warnings.warn(self._body.warnings.popleft(), stacklevel=depth_of_caller())

    def finish(self) -> None:
        """Raise unless the output, which has been read to its end, was complete."""
        self.stop()
        self.warn()
        if self._body.error:
            raise copy.copy(self._body.error)

    def stop(self) -> None:
        if os.getpid() == self._owner:  # A forked child must leave its parent's read alone.
            while self._cancels:
                self._cancels.pop()()
            self._body.pieces = None


class _Body(io.RawIOBase):
    def __init__(self, pieces: Pieces) -> None:
        self.pieces: Pieces | None = pieces
        self.warnings: collections.deque[UnspoolWarning] = collections.deque()
        self.error: UnspoolError | None = None
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._rest:
            try:
                piece = next(self.pieces or iter(()), None)
            except UnspoolError as error:
                self.error, piece = copy.copy(error), None
            if piece is None:
                return 0
            if isinstance(piece, UnspoolWarning):
                self.warnings.append(piece)
            else:
                self._rest = memoryview(piece)
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count
