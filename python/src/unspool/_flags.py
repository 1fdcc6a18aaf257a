"""Keyword arguments as the host's flags. The host checks their meaning."""

import csv
import difflib
import io
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, SupportsIndex, TypeAlias, TypedDict

from ._times import Duration, Time, duration, instant

Path: TypeAlias = str | os.PathLike[str]
Sources: TypeAlias = Path | Iterable[Path]
Rows: TypeAlias = str | range | slice | SupportsIndex
Joined: TypeAlias = str | tuple[str, str | Iterable[str]]


class Settings(TypedDict, total=False):
    """The keywords of every call."""

    on_damage: Literal["warn", "fail", "skip"] | None
    workers: int | None
    partitions: int | None
    memory: int | str | None
    max_record_size: int | str | None
    max_chunk_size: int | str | None
    max_expansion: int | None
    max_nesting: int | None
    max_columns: int | None
    plugin_dir: Sources | None
    plugin_sha256: Mapping[str, str] | None
    plugin_timeout: Duration | None
    no_cache: bool | None
    verbose: bool | None


class SourceSettings(Settings, total=False):
    """The keywords of a call that starts from files."""

    format: str | None
    options: Mapping[str, object] | None


class Selection(SourceSettings, total=False):
    """The keywords of a call that selects from a topic."""

    fields: str | Iterable[str] | None
    exclude: str | Iterable[str] | None
    start: Time | None
    end: Time | None
    time: str | None
    time_unit: Literal["s", "ms", "us", "ns"] | None
    time_offset: Duration | None
    rows: Rows | Iterable[Rows] | None
    where: str | None
    select: str | Iterable[str] | None
    limit: int | None
    tail: int | None
    meta: str | Iterable[str] | None
    explode: str | Iterable[str] | Iterable[Iterable[str]] | None
    flat: bool | None
    timestamps: Literal["ns", "us"] | None
    schema_mode: Literal["strict", "union"] | None
    order: Literal["stored", "time"] | None
    with_: Mapping[str, Joined] | str | Iterable[str] | None
    tolerance: Duration | None
    pose: Mapping[str, str] | str | Iterable[str] | None
    tf_topics: str | Iterable[str] | None
    points: bool | None
    frame: str | None
    image: Literal["file", "pixels"] | None
    match: str | Iterable[str] | Mapping[str, str] | None
    with_time: Mapping[str, str] | str | Iterable[str] | None
    with_offset: Mapping[str, Duration] | str | Iterable[str] | None
    every: Duration | None


class PlanSettings(Settings, total=False):
    """The keywords of `execute`."""

    max_plan_size: int | str | None


def flags(keywords: Mapping[str, Any], allowed: type) -> list[str]:
    """Return the flags for keywords of the TypedDict `allowed`. None leaves the default."""
    result = []
    for name, value in keywords.items():
        if name not in allowed.__annotations__:
            nearest = difflib.get_close_matches(name, allowed.__annotations__, 1)
            raise TypeError(f"unexpected keyword {name!r}" + "".join(f"; did you mean {n!r}?" for n in nearest))
        if value is None:
            continue
        try:
            texts = _ENCODERS.get(name, _scalar)(value)
            flag = _RENAMED.get(name, name.replace("_", "-"))
            # With "=", a value that starts with a dash is not taken for a flag.
            result += [f"--{flag}={text}" for text in ([texts] if isinstance(texts, str) else texts)]
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name}: {error}") from None
    return result


def query(sources: Sources, topic: str | None, selection: Mapping[str, Any]) -> list[str]:
    """Return the last arguments of `read` or `plan`."""
    named = [] if topic is None else [f"--topic={_scalar(topic)}"]
    return [*named, *flags(selection, Selection), "--", *paths(sources)]


def paths(value: Sources) -> list[str]:
    several = [value] if isinstance(value, str | bytes | os.PathLike) else value
    if hasattr(value, "read") or not isinstance(several, Iterable):
        raise TypeError(f"expected a path or several, not {type(value).__name__}")
    return [os.path.expanduser(os.fsdecode(path)) for path in several]


def _scalar(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | float | SupportsIndex):
        raise TypeError(f"must be text or a number, not {type(value).__name__}")
    return value if isinstance(value, str) else str(value)


def _names(value: str | Iterable[str]) -> str:
    """Text is a list as on the command line. In a real list, a name may hold commas and quotes."""
    if isinstance(value, str):
        return value
    _refuse_bytes(value)
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="").writerow(map(_scalar, value))
    return line.getvalue()


def _lists(value: Any) -> list[str]:
    """Names go in step. A list of lists repeats the flag."""
    if isinstance(value, str):
        return [value]
    _refuse_bytes(value)
    items = list(value)
    return [_names(items)] if items and all(isinstance(item, str) for item in items) else list(map(_names, items))


def _expressions(value: Any) -> list[str]:
    _refuse_bytes(value)
    return [value] if isinstance(value, str) else [_scalar(item) for item in value]


def _refuse_bytes(value: object) -> None:
    """Bytes would be mistaken for a list of numbers."""
    if isinstance(value, bytes | bytearray):
        raise TypeError("must be text or a list, not bytes")


def _pairs(value: Mapping[str, Any]) -> Iterator[str]:
    if not isinstance(value, Mapping):
        raise TypeError(f"must be a dict, not {type(value).__name__}")
    for key, item in value.items():
        yield f"{key}={os.fspath(item) if isinstance(item, os.PathLike) else _scalar(item)}"


def _joins(value: Any) -> Iterator[str]:
    """A dict has a topic, or a topic and its fields, for each name. Text is the flag's."""
    if not isinstance(value, Mapping):
        yield from map(_scalar, value if isinstance(value, Iterable) and not isinstance(value, str) else [value])
        return
    for name, joined in value.items():
        if "=" in _scalar(name):
            raise ValueError(f"the name {name!r} cannot hold '='")
        if isinstance(joined, str):
            yield f"{name}={joined}"
        elif isinstance(joined, tuple | list) and len(joined) == 2:
            yield f"{name}={_scalar(joined[0])}:{_names(joined[1])}"
        else:
            raise TypeError(f"{name} must be a topic, or a pair of a topic and its fields")


def _per_join(value: Any, encode: Callable[[Any], str] = _scalar) -> Iterator[str]:
    """A dict has a value for each join's name. Text is the flag's."""
    if isinstance(value, Mapping):
        return (f"{name}={encode(item)}" for name, item in value.items())
    return _joins(value)


def _rows(value: Any) -> Iterator[str]:
    ranges = list(_ranges(value)) or ["0:0"]
    # One argument holds at most 128 KiB, and the flag adds up.
    return (",".join(ranges[i : i + 3000]) for i in range(0, len(ranges), 3000))


def _ranges(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, range) and value.step == 1:
        yield f"{value.start}:{max(value.start, value.stop)}"
    elif isinstance(value, slice):
        if value.step not in (None, 1):
            raise ValueError("a slice cannot have a step; use a range")
        yield ":".join("" if end is None else str(operator.index(end)) for end in (value.start, value.stop))
    elif isinstance(value, Iterable):
        _refuse_bytes(value)
        for item in value:
            yield from _ranges(item)
    elif isinstance(value, bool):
        raise TypeError("must be row numbers, not a mask of booleans")
    else:
        yield str(operator.index(value))


_RENAMED = {"options": "option", "with_": "with"}

# A keyword that is not here is a scalar. An encoder that gives several texts repeats its flag.
_ENCODERS: dict[str, Callable[[Any], str | Iterable[str]]] = {
    "fields": _names,
    "exclude": _names,
    "meta": _names,
    "explode": _lists,
    "select": _expressions,
    "start": instant,
    "end": instant,
    "time_offset": duration,
    "rows": _rows,
    "with_": _joins,
    "tolerance": duration,
    "pose": lambda value: _pairs(value) if isinstance(value, Mapping) else _joins(value),
    "tf_topics": lambda value: value if isinstance(value, str) else ",".join(value),
    "match": _per_join,
    "with_time": _per_join,
    "with_offset": lambda value: _per_join(value, duration),
    "every": duration,
    "options": _pairs,
    "plugin_dir": paths,
    "plugin_sha256": _pairs,
    "plugin_timeout": duration,
}
