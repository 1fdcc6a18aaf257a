"""Arrow types as the narrower set that Spark has, without loss."""

import pyarrow as pa

from ._frame import ROW_COLUMN
from ._types import with_leaves

_WIDER = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
}
_MAX_DIGITS = 38


def spark_schema(schema: pa.Schema) -> pa.Schema:
    """Return the schema that Spark is told. Row numbers never reach 2**63, and so are plain longs."""
    fields = [pa.field(field.name, with_leaves(field.type, _spark_leaf)) for field in schema]
    fields[ROW_COLUMN] = fields[ROW_COLUMN].with_type(pa.int64())
    return pa.schema(fields)


def convert(batch: pa.RecordBatch, target: pa.Schema) -> pa.RecordBatch:
    """Return the batch's columns that `target` names. A value that does not fit raises."""
    columns = [batch[field.name] for field in target]
    exact = [column.cast(with_leaves(column.type, _in_nanoseconds)) for column in columns]
    return pa.record_batch([column.cast(f.type) for column, f in zip(exact, target, strict=True)], schema=target)


def _in_nanoseconds(kind: pa.DataType) -> pa.DataType:
    """A time of day needs a step of its own, since a cast to an integer keeps the unit."""
    return pa.time64("ns") if pa.types.is_time(kind) else kind


def _spark_leaf(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_time(kind) or getattr(kind, "unit", None) == "ns":
        return pa.int64()
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz and "UTC")
    if pa.types.is_duration(kind):
        return pa.duration("us")
    if pa.types.is_decimal(kind):
        fits = 0 <= kind.scale <= kind.precision <= _MAX_DIGITS
        return pa.decimal128(kind.precision, kind.scale) if fits else pa.string()
    if pa.types.is_fixed_size_binary(kind):
        return pa.binary()
    return _WIDER.get(kind, kind)
