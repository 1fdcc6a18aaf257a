"""A data source for Spark 4. The driver plans, and each task executes one slice of the plan.

>>> unspool.spark.register(spark)
>>> spark.read.format("unspool").option("topic", "/imu").load("s3://logs/fleet")
"""

import csv
import dataclasses
import inspect
import json
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from . import _api, _flags
from ._errors import UnspoolError
from ._host import run_for_json
from ._spark_types import convert, spark_schema

try:
    from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
    from pyspark.sql.pandas.types import from_arrow_schema, from_arrow_type, to_arrow_type
    from pyspark.sql.types import StructType
except ImportError as error:
    raise ImportError("unspool.spark needs PySpark 4; install it, or unspool's `spark` extra") from error

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["register"]

# Stored bytes are often compressed, so this is several times as much in rows.
_SLICE = "64MiB"
_PAIRS = {"option": "options", "plugin_sha256": "plugin_sha256", "with": "with_"}
# These are given as `match` or as `match.NAME`, or both.
_PER_JOIN = {"match": "match", "withtime": "with_time", "withoffset": "with_offset"}


def register(spark: "SparkSession") -> None:
    """Add the format "unspool" to a session."""
    spark.dataSource.register(_Source)


@dataclasses.dataclass(frozen=True)
class _Request:
    """What a read's options ask for."""

    sources: list[str]
    topic: str | None
    slice: str
    selection: dict[str, Any]

    @classmethod
    def parse(cls, options: Mapping[str, str]) -> Self:
        # As in Spark's own sources, timeUnit, time_unit and TIME-UNIT are one option.
        known = {_squeezed(n): n for n in ["path", "paths", "topic", "slice", *_flags.Selection.__annotations__]}
        del known["options"], known["with"]
        pairs = {_squeezed(prefix): name for prefix, name in _PAIRS.items()}
        given: dict[str, Any] = {}
        # Joined columns come in the order of their options, which Spark does not keep.
        for key, value in sorted(options.items()):
            prefix, dot, rest = key.partition(".")
            if key.lower() == "with":
                rest, _, topic = value.partition("=")
                given.setdefault("with_", {})[rest] = topic
            elif _squeezed(prefix) == "pose":
                given.setdefault("pose", []).append(f"{rest}={value}" if dot else value)
            elif prefix.lower() == "explode":
                given.setdefault("explode", []).extend(csv.reader([value], skipinitialspace=True))
            elif name := _PER_JOIN.get(_squeezed(prefix)):
                given.setdefault(name, []).append(f"{rest}={value}" if dot else value)
            elif dot and _squeezed(prefix) in pairs:
                given.setdefault(pairs[_squeezed(prefix)], {})[rest] = value
            elif (name := known.get(_squeezed(key))) and name not in _PAIRS:
                given[name] = value
            else:
                names = ", ".join([*(n for n in known.values() if n not in _PAIRS), *(f"{p}.NAME" for p in _PAIRS)])
                raise UnspoolError("invalid-request", f"there is no option {key!r}; the options are {names}")
        sources = [*([given.pop("path")] if "path" in given else []), *json.loads(given.pop("paths", "[]"))]
        return cls(sources, given.pop("topic", None), given.pop("slice", _SLICE), given)

    def keywords(self, kind: type) -> dict[str, Any]:
        """Return the keywords that a call of this kind takes, with plugins where this process has them."""
        keywords = {name: value for name, value in self.selection.items() if name in kind.__annotations__}
        if "plugin_dir" in keywords:
            keywords["plugin_dir"] = [found for name in keywords["plugin_dir"].split(",") for found in _folders(name)]
        return keywords


def _squeezed(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _folders(name: str) -> list[str]:
    """Return where a relative folder is: among the files that Spark shipped, or in the working folder."""
    from pyspark import SparkFiles

    places = dict.fromkeys([os.path.join(SparkFiles.getRootDirectory(), name), name])
    return [place for place in places if os.path.isdir(place)] or [name]


class _Source(DataSource):
    @classmethod
    def name(cls) -> str:
        return "unspool"

    def schema(self) -> StructType:
        request = _Request.parse(self.options)
        stored = _api.schema(request.sources, request.topic, **request.keywords(_flags.Selection))
        return from_arrow_schema(spark_schema(stored), prefer_timestamp_ntz=True)

    def reader(self, schema: StructType) -> DataSourceReader:
        return _Reader(_Request.parse(self.options), schema)


class _Reader(DataSourceReader):
    """It has no `pushFilters`, on purpose.

    Spark keeps one reader for all queries on a DataFrame, so a filter pushed by one query would drop rows of the next.
    """

    def __init__(self, request: _Request, schema: StructType) -> None:
        self._request = request
        self._schema = schema

    def partitions(self) -> list[InputPartition]:
        request = self._request
        query = _flags.query(request.sources, request.topic, request.keywords(_flags.Selection))
        return [InputPartition(plan) for plan in run_for_json("plan", [f"--slice={request.slice}", *query])]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        settings = self._request.keywords(_flags.Settings)
        settings.setdefault("workers", _cores_of_task())
        with _api.execute(partition.value, **settings) as reader:
            target = None
            for batch in reader:
                target = target or self._target(reader.schema)
                yield convert(batch, target)

    def _target(self, stored: pa.Schema) -> pa.Schema:
        """Return the Arrow schema that Spark expects. It was fixed by `load`, or given, and the files may differ."""
        actual = {f.name: from_arrow_type(f.type, prefer_timestamp_ntz=True) for f in spark_schema(stored)}
        for field in self._schema:
            found = actual[field.name].simpleString() if field.name in actual else "missing"
            if found != field.dataType.simpleString():
                cause = f"{field.name} is {field.dataType.simpleString()} in the DataFrame and {found} in the files"
                remedy = "load them again, without a schema"
                raise UnspoolError("partition-schema-mismatch", f"{cause}; {remedy}", field_path=[field.name])
        return pa.schema(pa.field(f.name, _arrow_type(f.dataType), f.nullable) for f in self._schema)


def _arrow_type(kind: Any) -> pa.DataType:
    # Early releases of Spark 4 take no zone, and assume UTC.
    has_zone = "timezone" in inspect.signature(to_arrow_type).parameters
    return to_arrow_type(kind, timezone="UTC") if has_zone else to_arrow_type(kind)


def _cores_of_task() -> int | None:
    """Tasks share a machine, and a host would otherwise take all of its processors."""
    from pyspark import TaskContext

    task = TaskContext.get()
    return max(int(task.cpus()), 1) if task else None
