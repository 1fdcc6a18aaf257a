"""Errors and warnings, and the kind that any other exception gets."""

import errno
import os
import traceback

CORRUPT = "corrupt-file"
TRUNCATED = "truncated-file"
STORAGE = "storage-error"

# Others, such as EINVAL from a seek to a nonsensical offset, are caused by the file's content.
_STORAGE_ERRNOS = {
    errno.EIO,
    errno.ENOENT,
    errno.EACCES,
    errno.EPERM,
    errno.ENOSPC,
    errno.EMFILE,
    errno.ENFILE,
    errno.ESTALE,
    errno.ETIMEDOUT,
}

# These point to a bug in the decoder, not to a damaged file, so --on-damage skip must not hide them.
_BUGS = (AttributeError, ImportError, NameError, NotImplementedError, RecursionError, SyntaxError, TypeError)


class Fault(Exception):
    """An error to raise, or a warning to report, with one of unspool's kinds. The host adds the file's name."""

    def __init__(self, message: str, *, kind: str = CORRUPT, offset: int | None = None, row: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.kind = kind
        self.offset = offset
        self.row = row


class Stop(BaseException):
    """Unwinds a call that nobody waits for. A parser's `except Exception` lets it through."""


def cut_short(offset: int | None = None) -> Fault:
    return Fault("the file is cut short; every whole record before the cut is read", kind=TRUNCATED, offset=offset)


def as_fault(error: BaseException) -> Fault:
    """Gives an exception a kind, and prints its traceback for --verbose."""
    if isinstance(error, Fault):
        return error
    traceback.print_exception(error)
    cause = f"{type(error).__name__}: {error}".removesuffix(": ")
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(_PACKAGE)]
    if frames:
        cause += f" ({os.path.basename(frames[-1].filename)}, line {frames[-1].lineno}; --verbose shows the traceback)"
    return Fault(cause, kind=_kind(error))


_PACKAGE = os.path.dirname(__file__) + os.sep


def _kind(error: BaseException) -> str:
    if isinstance(error, _BUGS):
        return "plugin-crashed"
    if isinstance(error, MemoryError):
        return "limit-exceeded"
    if isinstance(error, OSError) and error.errno in _STORAGE_ERRNOS:
        return STORAGE
    return CORRUPT
