"""Fields that say what their values mean."""

import enum
import json
import math
from collections.abc import Mapping

import pyarrow as pa


def field(
    name: str,
    type: pa.DataType,
    *,
    unit: str = "",
    description: str = "",
    constants: Mapping[str, bool | int | float | str] | enum.EnumMeta | None = None,
    nullable: bool = True,
) -> pa.Field:
    """A field for a schema or a struct, with a unit, a description and named constants.

    `constants` is a mapping or an `enum.Enum` class. Those of a list name values of its items.
    """
    if isinstance(constants, enum.EnumMeta):
        members: Mapping[str, enum.Enum] = constants.__members__
        constants = {key: member.value for key, member in members.items()}
    values = {key: _storable(name, key, value) for key, value in (constants or {}).items()}
    metadata = {
        "unspool.unit": unit,
        "unspool.description": description,
        "unspool.constants": json.dumps(values, separators=(",", ":")) if values else "",
    }
    return pa.field(name, type, nullable, {key: text for key, text in metadata.items() if text} or None)


def _storable(field_name: str, name: str, value: object) -> bool | int | float | str:
    if not isinstance(value, bool | int | float | str):
        raise TypeError(f"the constant {name} of {field_name} is {value!r}; it must be a bool, a number or a string")
    if isinstance(value, float) and not math.isfinite(value):  # JSON has no such number.
        return "NaN" if math.isnan(value) else "+Inf" if value > 0 else "-Inf"
    return value
