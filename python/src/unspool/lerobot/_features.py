"""The two kinds of feature, vectors and cameras: their columns, descriptions and statistics."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._images import arrays
from ._timeline import Run, Stream

Part: TypeAlias = tuple[str, str | Sequence[str]]
Feature: TypeAlias = str | Part | list[Part]
Statistics: TypeAlias = dict[str, list[Any]]

_QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_SAMPLES_PER_SIDE = 64
_LEVELS = 256
_MISSING = "check the names and `tolerance`, or leave that time out with `start` or `end`"


class Vector:
    """Numbers from one topic or several, as float32."""

    def __init__(self, name: str, streams: list[Stream]) -> None:
        self.streams = streams
        self._name = name
        self._names: list[str] = []
        self._values: list[NDArray[np.float32]] = []
        self._episode_start = 0

    def column(self, run: Run) -> pa.Array:
        leaves = [
            leaf
            for stream in self.streams
            for name in run.rows[stream].schema.names
            if name not in ("_row", "_index")
            for leaf in self._leaves(run, name, run.rows[stream][name])
        ]
        names = [name for name, _ in leaves]
        if not names:
            raise run.refusal(0, f"{self._name} has no numbers", "select a field that has some")
        self._names = self._names or names
        if names != self._names:
            cause = f"{self._name} changes from {len(self._names)} numbers to {len(names)}, or to other ones"
            raise run.refusal(0, cause, "select single items, as in position['elbow']")
        values = np.column_stack([numbers for _, numbers in leaves])
        if len(faults := np.argwhere(~np.isfinite(values))):
            row, item = map(int, faults[0])
            raise run.refusal(row, f"{names[item]} of {self._name} is missing or not finite", _MISSING)
        self._values.append(values)
        flat = pa.array(values.ravel())
        # LeRobot stores a vector of one as a scalar.
        return flat if len(names) == 1 else pa.FixedSizeListArray.from_arrays(flat, len(names))

    def _leaves(self, run: Run, name: str, column: pa.Array) -> Iterator[tuple[str, NDArray[np.float32]]]:
        kind = column.type
        if column.null_count:
            raise run.refusal(_first(column.is_null()), f"{name} of {self._name} is missing", _MISSING)
        if pa.types.is_struct(kind):
            for field, child in zip(kind, column.flatten(), strict=True):
                yield from self._leaves(run, f"{name}.{field.name}", child)
        elif pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
            length = len(column[0])
            if (row := _first(pc.not_equal(pc.list_value_length(column), length))) >= 0:
                cause = f"{name} of {self._name} changes from {length} items to {len(column[row])}"
                raise run.refusal(row, cause, "select single items, as in position['elbow']")
            for item in range(length):
                yield from self._leaves(run, f"{name}[{item}]", pc.list_element(column, item))
        elif pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            yield name, column.cast(pa.float32(), safe=False).to_numpy()
        else:
            raise run.refusal(0, f"{name} of {self._name} is {kind}", "select only numbers")

    def description(self) -> dict[str, Any]:
        return {"dtype": "float32", "shape": [len(self._names)], "names": self._names}

    def end_episode(self) -> Statistics:
        """Return the statistics of the frames since the last call."""
        start, self._episode_start = self._episode_start, len(self._values)
        return _vector_statistics(np.concatenate(self._values[start:]))

    def statistics(self) -> Statistics:
        return _vector_statistics(np.concatenate(self._values))


class Camera:
    """Image files as the host gives them. A second stream has their pixels, for the size and the statistics."""

    def __init__(self, name: str, files: Stream, pixels: Stream) -> None:
        self.streams = [files, pixels]
        self._name = name
        self._shape: tuple[int, ...] = ()
        self._episode, self._all = _Histogram(), _Histogram()

    def column(self, run: Run) -> pa.Array:
        files, decoded = (run.rows[stream] for stream in self.streams)
        for row, pixels in enumerate(arrays(decoded)):
            if pixels is None:
                raise run.refusal(row, f"{self._name} has no image", _MISSING)
            if pixels.dtype != np.uint8:
                raise run.refusal(row, f"{self._name} has {pixels.dtype} pixels", "use a camera of 8 bits")
            self._add(run, row, np.atleast_3d(pixels))
        columns = [files["data"].cast(pa.binary()), pa.nulls(len(files), pa.string())]
        return pa.StructArray.from_arrays(columns, ["bytes", "path"])

    def _add(self, run: Run, row: int, pixels: NDArray[np.uint8]) -> None:
        self._shape = self._shape or pixels.shape
        if pixels.shape != self._shape:
            cause = f"{self._name} changes its shape from {self._shape} to {pixels.shape}"
            raise run.refusal(row, cause, "export each size to a dataset of its own")
        step = max(1, min(pixels.shape[:2]) // _SAMPLES_PER_SIDE)
        channels = np.moveaxis(pixels[::step, ::step], 2, 0)
        counts = np.stack([np.bincount(channel.ravel(), minlength=_LEVELS) for channel in channels])
        self._episode.add(counts)
        self._all.add(counts)

    def description(self) -> dict[str, Any]:
        return {"dtype": "image", "shape": list(self._shape), "names": ["height", "width", "channels"]}

    def end_episode(self) -> Statistics:
        """Return the statistics of the frames since the last call."""
        ended, self._episode = self._episode, _Histogram()
        return ended.statistics()

    def statistics(self) -> Statistics:
        return self._all.statistics()


def plan_feature(name: str, feature: Feature, sources: Sequence[str], keywords: Mapping[str, Any]) -> Vector | Camera:
    if isinstance(feature, str):
        if keywords.get("match") == "linear":  # Pictures are not blended.
            keywords = {**keywords, "match": "nearest"}
        files, pixels = (Stream(sources, feature, {**keywords, "image": form}) for form in ("file", "pixels"))
        return Camera(name, files, pixels)
    parts = feature if isinstance(feature, list) else [feature]
    if not parts or not all(isinstance(part, tuple) and len(part) == 2 and part[1] for part in parts):
        raise TypeError(f"{name} must be a camera's topic, a tuple of a topic and expressions, or a list of tuples")
    return Vector(name, [Stream(sources, topic, {**keywords, "select": select}) for topic, select in parts])


def _first(mask: pa.Array) -> int:
    """Return the first row that is true, or -1."""
    return int(pc.index(mask, True).as_py())


def _vector_statistics(values: NDArray[np.float32]) -> Statistics:
    result = {
        "min": values.min(axis=0),
        "max": values.max(axis=0),
        "mean": values.mean(axis=0, dtype=np.float64),
        "std": values.std(axis=0, dtype=np.float64),
        **dict(zip(_QUANTILES, np.quantile(values, list(_QUANTILES.values()), axis=0), strict=True)),
    }
    return {name: value.tolist() for name, value in result.items()} | {"count": [len(values)]}


class _Histogram:
    """How often each channel has each level."""

    def __init__(self) -> None:
        self._counts: NDArray[Any] = np.zeros((1, _LEVELS), np.int64)
        self._frames = 0

    def add(self, counts: NDArray[Any]) -> None:
        self._counts = self._counts + counts
        self._frames += 1

    def statistics(self) -> Statistics:
        """LeRobot scales levels to 0..1, and wants the shape (channels, 1, 1)."""
        levels = np.linspace(0, 1, _LEVELS)
        shares = self._counts / self._counts.sum(axis=1, keepdims=True)
        mean = shares @ levels
        result = {
            "min": np.where(shares > 0, levels, 1).min(axis=1),
            "max": np.where(shares > 0, levels, 0).max(axis=1),
            "mean": mean,
            "std": np.sqrt((shares * (levels - mean[:, None]) ** 2).sum(axis=1)),
            **{name: levels[(shares.cumsum(axis=1) >= q).argmax(axis=1)] for name, q in _QUANTILES.items()},
        }
        return {name: value.reshape(-1, 1, 1).tolist() for name, value in result.items()} | {"count": [self._frames]}
