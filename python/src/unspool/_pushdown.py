"""A Polars predicate as the host's window and filter. What would not mean exactly the same is not translated."""

import dataclasses
import json
import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

if TYPE_CHECKING:
    import polars as pl

_OPERATORS = {"Eq": "=", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_MIRRORED = {"Lt": "Gt", "LtEq": "GtEq", "Gt": "Lt", "GtEq": "LtEq"}
# NaN is the greatest number in Polars, and fails every ordering in the host.
_FLOAT_FORMS = {"Gt": "not {} <= {}", "GtEq": "not {} < {}"}
_FLOAT_NAMES = {pa.float32(): "Float32", pa.float64(): "Float64"}
_UNITS = {"Nanoseconds": 1, "Microseconds": 10**3, "Milliseconds": 10**6}
_MAX_TIME = 2**63 - 1
# These keep a filter within one argument of a command, and within the nesting that the host parses.
_MAX_FILTER_LENGTH = 16_000
_MAX_DEPTH = 16


@dataclasses.dataclass(frozen=True)
class Column:
    """A flat column, and its path in the host's expressions."""

    path: str
    field: pa.Field


@dataclasses.dataclass
class Pushdown:
    """What every row that passes a predicate satisfies. `start` and `end` are nanoseconds, both included."""

    start: int | None = None
    end: int | None = None
    terms: list[str] = dataclasses.field(default_factory=list)


def translate(predicate: "pl.Expr", columns: Mapping[str, Column], tick: int) -> Pushdown:
    """Translate the terms of the outermost `and`. `tick` is the nanoseconds in a unit of `_index`."""
    import polars as pl

    result = Pushdown()
    try:
        terms = list(_conjuncts(json.loads(predicate.meta.serialize(format="json"))))
    except (pl.exceptions.PolarsError, RecursionError):  # A Python function has no JSON.
        return result
    room = _MAX_FILTER_LENGTH
    for term in terms:
        _narrow(result, term, tick)
        if (text := _condition(term, columns, 0)) and len(text) <= room:
            result.terms.append(text)
            room -= len(text)
    return result


def _conjuncts(node: Any) -> Iterator[Any]:
    match node:
        case {"BinaryExpr": {"left": left, "op": "And" | "LogicalAnd", "right": right}}:
            yield from _conjuncts(left)
            yield from _conjuncts(right)
        case {"Function": {"input": [value, low, high], "function": {"Boolean": {"IsBetween": {"closed": closed}}}}}:
            yield {"BinaryExpr": {"left": value, "op": "GtEq" if closed in ("Both", "Left") else "Gt", "right": low}}
            yield {"BinaryExpr": {"left": value, "op": "LtEq" if closed in ("Both", "Right") else "Lt", "right": high}}
        case {"BinaryExpr": {"left": {"Literal": _} as left, "op": op, "right": right}} if op in _OPERATORS:
            yield {"BinaryExpr": {"left": right, "op": _MIRRORED.get(op, op), "right": left}}
        case _:
            yield node


def _narrow(window: Pushdown, term: Any, tick: int) -> None:
    match term:
        case {"BinaryExpr": {"left": left, "op": op, "right": {"Literal": {"Scalar": {"Datetime": [time, unit, _]}}}}}:
            # A negative time on the command line counts from the end of the recording.
            if not _is_index(left, tick) or _UNITS.get(unit) != tick or not 0 < time < _MAX_TIME // tick:
                return
            if op in ("Gt", "GtEq", "Eq"):
                window.start = max(window.start or 0, (time + (op == "Gt")) * tick)
            if op in ("Lt", "LtEq", "Eq"):
                window.end = min(window.end or _MAX_TIME, (time + (op != "Lt")) * tick - 1)


def _is_index(node: Any, tick: int) -> bool:
    match node:
        # DuckDB casts the column to the unit that it already has.
        case {"Function": {"input": [inner], "function": {"TemporalExpr": {"CastTimeUnit": unit}}}}:
            return _UNITS.get(unit) == tick and _is_index(inner, tick)
    return bool(node == {"Column": "_index"})


def _condition(node: Any, columns: Mapping[str, Column], depth: int) -> str | None:
    """Return a filter that is true, false and null of the same rows as the node."""
    if depth > _MAX_DEPTH:
        return None

    def joined(word: str, nodes: list[Any]) -> str | None:
        parts = [_condition(part, columns, depth + 1) for part in nodes]
        return f"({f' {word} '.join(map(str, parts))})" if all(parts) else None

    if (terms := list(_conjuncts(node))) != [node]:
        return joined("and", terms)
    match node:
        case {"BinaryExpr": {"left": left, "op": "Or" | "LogicalOr", "right": right}}:
            return joined("or", [left, right])
        case {"Function": {"input": [inner], "function": {"Boolean": "Not"}}}:
            text = _condition(inner, columns, depth + 1)
            return text and f"not ({text})"
        # DuckDB's IN, which spells out that null gives null.
        case {
            "Ternary": {
                "predicate": {"Function": {"input": [tested], "function": {"Boolean": "IsNull"}}},
                "truthy": {"Literal": {"Scalar": {"Null": _}}},
                "falsy": {"Function": {"input": [member, _], "function": {"Boolean": {"IsIn": _}}}} as membership,
            }
        } if tested == member:
            return _test(membership, columns)
    return _test(node, columns)


def _test(node: Any, columns: Mapping[str, Column]) -> str | None:
    """Translate a test of one column."""
    match node:
        case {"Column": name} if name in columns and pa.types.is_boolean(columns[name].field.type):
            return columns[name].path
        case {"BinaryExpr": {"left": {"Column": name}, "op": op, "right": {"Literal": literal}}} if name in columns:
            return _comparison(columns[name], op, literal)
        case {"Function": {"input": [{"Column": name}, *rest], "function": {"Boolean": test}}} if name in columns:
            if test in ("IsNull", "IsNotNull"):
                return f"{columns[name].path} is {'null' if test == 'IsNull' else 'not null'}"
            if test == {"IsIn": {"nulls_equal": False}}:
                return _membership(columns[name], rest[0])
    return None


def _comparison(column: Column, op: str, literal: Any) -> str | None:
    scalar = literal.get("Scalar") or literal.get("Dyn")
    if op not in _OPERATORS or not isinstance(scalar, dict):
        return None
    [(kind, value)] = scalar.items()
    if pa.types.is_floating(column.field.type):
        # JSON has null for NaN and the infinities.
        if kind != _FLOAT_NAMES.get(column.field.type) or value is None or not math.isfinite(value):
            return None
        return _FLOAT_FORMS.get(op, f"{{}} {_OPERATORS[op]} {{}}").format(column.path, repr(value))
    # The host orders the text of an enum by its numbers.
    ordered = kind.startswith(("Int", "UInt"))
    if not ordered and (kind not in ("String", "Boolean") or op not in ("Eq", "NotEq")):
        return None
    text = _constant(column.field, value)
    return text and f"{column.path} {_OPERATORS[op]} {text}"


def _membership(column: Column, node: Any) -> str | None:
    match node:
        case {"Literal": {"Scalar": {"List": list(stream)}}}:
            values = pa.ipc.open_stream(bytes(stream)).read_all().column(0)
        case {"Literal": {"Series": list(stream)}}:
            lists = pa.ipc.open_stream(bytes(stream)).read_all().column(0)
            if len(lists) != 1 or not isinstance(lists[0], pa.ListScalar) or not lists[0].is_valid:
                return None
            values = lists[0].values
        case _:
            return None
    texts = [_constant(column.field, value) for value in values.to_pylist()]
    return f"{column.path} in ({', '.join(map(str, texts))})" if texts and all(texts) else None


def _constant(field: pa.Field, value: object) -> str | None:
    if isinstance(value, bool):
        return str(value).lower() if pa.types.is_boolean(field.type) else None
    if isinstance(value, int):
        return str(value) if pa.types.is_integer(field.type) else None
    if isinstance(value, str) and value.isprintable() and field.type in (pa.string(), pa.large_string()):
        return "'" + value.replace("'", "''") + "'"
    return None
