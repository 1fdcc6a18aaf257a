"""Turns Python rows into Arrow columns, many at a time."""

import array
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

# What converting a value that does not fit its type may raise.
MISFITS = (pa.ArrowException, TypeError, ValueError, OverflowError)

# About what a number costs while it waits in a row.
VALUE_BYTES = 40

_NUMBERS = frozenset({int, float, bool, type(None)})
_TEXTS = (str, bytes)


def build(schema: pa.Schema, rows: Sequence[tuple[Any, ...]]) -> pa.RecordBatch:
    if wrong := set(map(len, rows)) - {len(schema)}:
        raise ValueError(f"it has {wrong.pop()} values for {len(schema)} fields")
    columns = []
    for field, values in zip(schema, zip(*rows, strict=True), strict=True):
        try:
            columns.append(_column(values, field.type))
            if not field.nullable and columns[-1].null_count:
                raise ValueError("it cannot be null")
        except MISFITS as error:
            raise ValueError(f"the field {field.name} is {field.type}: {error}") from None
    return pa.RecordBatch.from_arrays(columns, schema=schema)


# Packing integers checks them too, which saves a pass of _refuse_fractions.
_TYPECODES = {
    pa.int8(): "b",
    pa.uint8(): "B",
    pa.int16(): "h",
    pa.uint16(): "H",
    pa.int32(): "i",
    pa.uint32(): "I",
    pa.int64(): "q",
    pa.uint64(): "Q",
}


def _column(values: Sequence[Any], type_: pa.DataType) -> pa.Array:
    if pa.types.is_integer(type_):
        try:
            packed = array.array(_TYPECODES[type_], values)
        except TypeError:
            pass
        else:
            return pa.Array.from_buffers(type_, len(packed), [None, pa.py_buffer(packed)])
    column = pa.array(values, type_)
    if _has_integers(type_):
        _refuse_fractions(values, type_)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _has_integers(type_: pa.DataType) -> bool:
    return pa.types.is_integer(type_) or any(_has_integers(type_.field(i).type) for i in range(type_.num_fields))


def _refuse_fractions(values: Sequence[Any], type_: pa.DataType) -> None:
    """pyarrow would silently truncate 1.5 to 1."""
    present = [value for value in values if value is not None]
    if pa.types.is_integer(type_):
        if set(map(type, present)) - {int} and (odd := [value for value in present if value != int(value)]):
            raise ValueError(f"{odd[0]} is not a whole number")
    elif pa.types.is_struct(type_):
        for i, field in enumerate(type_):
            if _has_integers(field.type):
                _refuse_fractions([v.get(field.name) if isinstance(v, dict) else v[i] for v in present], field.type)
    elif pa.types.is_map(type_):
        pairs = chain.from_iterable(value.items() if isinstance(value, dict) else value for value in present)
        _refuse_fractions(list(pairs), type_.field(0).type)
    elif type_.num_fields == 1:
        # pyarrow checks the type of a NumPy array, and bytes hold no fraction.
        lists = (value for value in present if isinstance(value, list | tuple))
        _refuse_fractions(list(chain.from_iterable(lists)), type_.field(0).type)


def infer(known: pa.Schema, rows: Sequence[Mapping[str, Any]]) -> pa.Schema:
    """Widens a schema so that it holds these rows too."""
    fields = []
    for name in dict.fromkeys(chain.from_iterable(rows)):
        try:
            fields.append((name, pa.array([row.get(name) for row in rows]).type))
        except MISFITS as error:
            raise ValueError(f"the field {name}: {error}") from None
    return pa.unify_schemas([known, pa.schema(fields)], promote_options="permissive")


def varying(schema: pa.Schema) -> Iterator[int]:
    """Yields the positions of the fields whose values have no fixed size."""
    return (i for i, type_ in enumerate(schema.types) if not pa.types.is_primitive(type_))


def detach(value: Any) -> tuple[Any, int]:
    """Returns a value that the parser cannot change while it waits for its batch, and about its size."""
    if type(value) in _NUMBERS:
        return value, VALUE_BYTES
    if isinstance(value, _TEXTS):
        return value, VALUE_BYTES + len(value)
    if isinstance(value, dict):
        copy, size = dict(value), VALUE_BYTES * (2 * len(value) + 1)
        for key, item in value.items():
            if type(item) not in _NUMBERS:
                copy[key], more = detach(item)
                size += more
        return copy, size
    if isinstance(value, list | tuple):
        items, size = value, VALUE_BYTES * len(value)
        if not _NUMBERS.issuperset(map(type, value)):
            items, sizes = zip(*map(detach, value), strict=True)
            size = sum(sizes)
        return list(items) if isinstance(value, list) else tuple(items), VALUE_BYTES + size
    if isinstance(value, bytearray | memoryview):
        return detach(bytes(value))
    if isinstance(value, array.array):
        return detach(value.tolist())
    if getattr(value, "ndim", 0):  # A NumPy array.
        return value.copy(), VALUE_BYTES + value.nbytes
    return value, VALUE_BYTES
