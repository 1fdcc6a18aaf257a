"""The calls. Each is one run of the host, which does all the planning and decoding."""

import contextlib
import dataclasses
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import pyarrow as pa

from ._errors import UnspoolError
from ._flags import Path, PlanSettings, Selection, Sources, SourceSettings, flags, paths, query
from ._frame import to_frame
from ._host import Host, run_for_json
from ._stream import Reader

if TYPE_CHECKING:
    import pandas as pd


@dataclasses.dataclass(frozen=True)
class Topic:
    """A topic across all the sources. `start` and `end` are nanoseconds, and `error` is why it cannot be read."""

    name: str
    type: str
    encoding: str
    rows: int
    start: int | None
    end: int | None
    files: int
    error: UnspoolError | None = None
    bounds: bool = False
    """`start` and `end` may be wider than the rows."""


def topics(sources: Sources, **settings: Unpack[SourceSettings]) -> list[Topic]:
    """List the topics of files, folders, globs or addresses."""
    return to_topics(run_for_json("topics", ["--json", *flags(settings, SourceSettings), "--", *paths(sources)]))


def to_topics(entries: Sequence[dict[str, Any]]) -> list[Topic]:
    for entry in entries:
        entry.setdefault("bounds", False)
        entry["error"] = entry.get("error") and UnspoolError._from_json(entry["error"])
    return [Topic(*(entry[field.name] for field in dataclasses.fields(Topic))) for entry in entries]


def info(sources: Sources, **settings: Unpack[SourceSettings]) -> dict[str, Any]:
    """Return what `unspool info --json` prints: each topic's times, rate and largest gap, metadata and damage."""
    return dict(run_for_json("info", ["--json", *flags(settings, SourceSettings), "--", *paths(sources)]))


def read(sources: Sources, topic: str | None = None, **selection: Unpack[Selection]) -> pa.RecordBatchReader:
    """Stream one topic of files, folders, globs or addresses.

    The keywords are the flags of `unspool read`: `fields`, `exclude`, `start`, `end`, `where`, `rows`, `limit`, `time`
    and so on. A time is integer nanoseconds, a datetime (UTC if it has no zone), or a timedelta from the start.
    `--with` is `with_`, as in `with_={"fix": ("/gps", ["latitude", "longitude"])}`.

    The reader gives its rows once. It raises `UnspoolError` rather than end early, and closing it ends the host.

    >>> imu = unspool.read("drive.mcap", topic="/imu", fields=["angular_velocity"], start="+2s").read_all()
    """
    return Reader(Host("read", ["--to=arrow", *query(sources, topic, selection)]))


def read_pandas(sources: Sources, topic: str | None = None, **selection: Unpack[Selection]) -> "pd.DataFrame":
    """Return what `read` gives as a DataFrame, with dotted columns in place of structs and a UTC datetime index."""
    try:
        import pandas  # noqa: F401
    except ImportError as error:
        raise ImportError("read_pandas needs pandas; install it, or unspool's `pandas` extra") from error
    with read(sources, topic, **selection) as reader:
        return to_frame(reader.read_all())


def schema(sources: Sources, topic: str | None = None, **selection: Unpack[Selection]) -> pa.Schema:
    """Return the schema that `read` would have with these arguments, `_row` and `_index` included."""
    selection["limit"] = 0
    with read(sources, topic, **selection) as reader:
        return reader.read_all().schema


def plan(sources: Sources, topic: str | None = None, **selection: Unpack[Selection]) -> dict[str, Any]:
    """Return the read plan that `read` would run, as plain JSON data for `execute`."""
    return dict(run_for_json("plan", query(sources, topic, selection)))


def execute(
    plan: Mapping[str, Any] | Path,
    *,
    schemas: Mapping[str, Sequence[Sequence[str]]] | None = None,
    objects: Mapping[str, Path] | None = None,
    **settings: Unpack[PlanSettings],
) -> pa.RecordBatchReader:
    """Stream the rows of a read plan, given as data or as the path of its file. The reader is like that of `read`.

    `schemas` has the field paths of each `schema_id`, and `objects` the path or address of each `fs_node_id`.
    """
    arguments = ["--to=arrow", *flags(settings, PlanSettings)]
    # The host has read these files by the time its stream has a schema.
    with _temporary_folder() as folder:
        if schemas is not None:
            arguments.append(f"--schemas={_save(folder, 'schemas', schemas)}")
        if objects is not None:
            places = {name: _place(place) for name, place in objects.items()}
            arguments.append(f"--objects={_save(folder, 'objects', places)}")
        if not isinstance(plan, Mapping):
            return Reader(Host("exec", [*arguments, "--", os.path.expanduser(plan)]))
        # On stdin, a plan's relative paths start at the working folder.
        with open(_save(folder, "plan", plan), "rb") as stdin:
            return Reader(Host("exec", [*arguments, "-"], stdin))


@contextlib.contextmanager
def _temporary_folder() -> Iterator[str]:
    """A `tempfile.TemporaryDirectory` would also be removed by a forked child as it exits."""
    folder = tempfile.mkdtemp(prefix="unspool-")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _save(folder: str, name: str, value: Mapping[str, Any]) -> str:
    path = os.path.join(folder, f"{name}.json")
    with open(path, "w", encoding="ascii") as file:
        file.write(json.dumps(dict(value), default=_json_value))
    return path


def _json_value(value: Any) -> str | int:
    """Paths and NumPy's integers are what a plan made in Python tends to hold."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if hasattr(value, "__index__"):
        return int(value)
    raise TypeError(f"a plan is JSON, and cannot hold a {type(value).__name__}")


def _place(place: Path) -> str:
    text = os.path.expanduser(place)
    return text if "://" in text else os.path.join(os.getcwd(), text)
