"""The files beside a log that a decoder has asked for, and on which its listing therefore depends."""

import os


class Siblings:
    """Has those on the local disk. The host sees for itself what is asked of it."""

    def __init__(self) -> None:
        self._versions: dict[str, tuple[int, ...] | None] = {}

    def note(self, path: str) -> None:
        """Call it before the file is opened, so that no change goes unseen."""
        self._versions.setdefault(path, _version(path))

    def copy(self) -> "Siblings":
        other = Siblings()
        other._versions = dict(self._versions)
        return other

    def changed(self) -> bool:
        return any(_version(path) != version for path, version in self._versions.items())

    def names(self) -> list[bytes]:
        return [os.fsencode(os.path.basename(path)) for path in self._versions]


def _version(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
