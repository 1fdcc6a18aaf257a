"""A topic as a Polars LazyFrame. Each query is one read, of only what the query needs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Unpack

import pyarrow as pa

from ._api import read
from ._errors import UnspoolError
from ._flags import Selection, Sources, paths, query
from ._host import Host
from ._pushdown import Column, translate
from ._stream import Reader
from ._times import instant

if TYPE_CHECKING:
    import polars as pl

_MARKED = ("_row", "_index")
# `--timestamps` knows these by their place, which they lose in `--select`.
_CLOCKS = ("._index", "_log_time", "_publish_time")
# With these keywords, a narrower read is not just a part of the wider one.
_OPAQUE = ("select", "limit", "tail", "every", "points", "image")
# With these, and with a union, no sample of the files shows the columns.
_UNSAMPLED = frozenset(("where", "start", "end", "with_", "pose", "points"))
# More than this might not fit on a command line.
_MAX_SELECTED = 1000
# Polars has a fixed cost for each frame, and a fleet's batches are small.
_FRAME_BYTES = 4 << 20


def scan(sources: Sources, topic: str | None = None, **selection: Unpack[Selection]) -> "pl.LazyFrame":
    """Return a topic as a Polars LazyFrame of flat columns, which DuckDB can query too.

    The keywords are those of `read`. Each query reads the files anew, and its columns, time bounds, filters and limit
    reach the host. `_index` is a timestamp in microseconds, the unit whose bounds DuckDB passes on; `timestamps="ns"`
    keeps every digit.

    >>> imu = unspool.scan("fleet/", topic="/imu")
    >>> imu.filter(polars.col("robot") == 3).select("_index", "angular_velocity.z").collect()
    """
    try:
        from polars.io.plugins import register_io_source
    except ImportError as error:
        raise ImportError("scan needs Polars; install it, or unspool's `polars` extra") from error
    if selection.pop("flat", None) is False:
        raise ValueError("flat: a scan is always flat; use `read` for structs")
    source = _Source(paths(sources), topic, dict(selection))
    return register_io_source(source.frames, schema=source.schema)


class _Source:
    def __init__(self, sources: list[str], topic: str | None, selection: dict[str, Any]) -> None:
        self._sources, self._topic = sources, topic
        self._selection: dict[str, Any] = {"timestamps": "us"} | {
            name: list(value) if isinstance(value, Iterator) else value
            for name, value in selection.items()
            if value is not None
        }
        nested = self._describe(flat=False)
        # Fields named `_row` or `_index` take those names from the columns that the host's flags mean by them.
        renamed = tuple(nested.names[:2]) != _MARKED
        self._opaque = renamed or any(self._selection.get(name, False) is not False for name in _OPAQUE)
        leaves = [leaf for field in nested for leaf in _leaves(field, field.name, _quoted(field.name))]
        self._columns = {leaf.field.name: leaf for leaf in leaves}
        flat = pa.schema(leaf.field for leaf in leaves)
        if len(self._columns) < len(leaves) or not all(_is_plain(leaf) for leaf in leaves):
            # Only the host knows what these columns become, so they have no paths here.
            self._columns, flat = {}, self._describe(flat=True)
        self.schema = _frame(flat.empty_table()).schema

    def _describe(self, flat: bool) -> pa.Schema:
        """Return the schema of the first files, so that a fleet's are described only by the queries that read them."""
        given = self._selection
        sampled = [] if given.keys() & _UNSAMPLED or given.get("schema_mode") == "union" else ["--sampled-schema"]
        arguments = query(self._sources, self._topic, given | {"flat": flat, "limit": 0})
        with Reader(Host("read", ["--to=arrow", *sampled, *arguments])) as reader:
            return reader.read_all().schema

    def frames(
        self, names: list[str] | None, predicate: "pl.Expr | None", limit: int | None, _batch_size: int | None
    ) -> Iterator["pl.DataFrame"]:
        """Answer one query. `limit` counts the rows before the predicate, which is applied here in full."""
        wanted = list(self.schema) if names is None else names
        needed = list(dict.fromkeys([*wanted, *([] if predicate is None else predicate.meta.root_names())]))
        selection: dict[str, Any] = self._selection | {"flat": True}
        if limit is not None and "tail" not in selection:
            selection["limit"] = min(limit, int(selection.get("limit", limit)))
        if limit is None and predicate is not None and not self._opaque:
            selection |= self._rows(predicate)
        aliases = self._aliases(needed)
        if aliases is not None:
            # `--select` gives `_row` and `_index` anyway, but cannot be empty.
            selection["select"] = [f"{self._columns[n].path} as {a}" for n, a in aliases.items()] or "_row as c"
        reader, places = self._open(selection, needed, aliases or {})
        with reader:
            for table in _tables(reader):
                frame = _frame(table.select(places).rename_columns(needed))
                if limit is not None:
                    frame = frame.head(limit)
                    limit -= frame.height
                # By place, since `select` takes a name such as `^a$` for a pattern.
                yield (frame if predicate is None else frame.filter(predicate))[:, : len(wanted)]

    def _aliases(self, needed: list[str]) -> dict[str, str] | None:
        """Name the columns to select, or return None to read them all."""
        chosen = self._opaque or "fields" in self._selection or "exclude" in self._selection
        if chosen or not self._columns or len(needed) == len(self.schema) or len(needed) > _MAX_SELECTED:
            return None
        if any(name.endswith(_CLOCKS) for name in needed if name not in _MARKED):
            return None
        return {name: f"c{number}" for number, name in enumerate(needed) if name not in _MARKED}

    def _rows(self, predicate: "pl.Expr") -> dict[str, Any]:
        """Return keywords that leave out only rows which the predicate rejects."""
        given = self._selection
        pushed = translate(predicate, self._columns, 1 if given["timestamps"] == "ns" else 1000)
        if pushed.start is not None and pushed.end is not None and pushed.start > pushed.end:
            return {"limit": 0}
        keywords: dict[str, Any] = {"start": pushed.start, "end": pushed.end}
        # A filter can rule out whole folders. That would narrow a union's types, hide rows from a join, and move the
        # point from which a relative window counts.
        relative = any(not instant(given[end]).isdigit() for end in keywords if end in given)
        terms = (
            [] if relative or given.get("schema_mode") == "union" or given.keys() & {"with_", "pose"} else pushed.terms
        )
        if given.keys() & keywords:  # Only the host can compare the two windows.
            bounds = {">=": pushed.start, "<=": pushed.end}
            keywords, terms = {}, terms + [f"_index {op} {time}" for op, time in bounds.items() if time is not None]
        if terms:
            keywords["where"] = " and ".join([f"({given['where']})", *terms] if given.get("where") else terms)
        return keywords

    def _open(
        self, selection: dict[str, Any], needed: list[str], aliases: dict[str, str]
    ) -> tuple[pa.RecordBatchReader, list[int]]:
        """Start a read whose columns are as `scan` has promised, and return the places of the needed ones."""
        names = {alias: name for name, alias in aliases.items()}
        # A `key=value` column may be lost, or change its type, with the folders that a filter rules out.
        for where in dict.fromkeys([selection.get("where"), self._selection.get("where")]):
            reader = read(self._sources, self._topic, **selection | {"where": where})
            found = {names.get(name, name): kind for name, kind in _frame(reader.schema.empty_table()).schema.items()}
            # A query of every column must not drop one that only these files have.
            checked = [*needed, *found] if len(needed) == len(self.schema) else needed
            if not (differing := [name for name in checked if found.get(name) != self.schema.get(name)]):
                places = {name: place for place, name in enumerate(found)}
                return reader, [places[name] for name in needed]
            reader.close()
        now, before = (columns.get(differing[0], "missing") for columns in (found, self.schema))
        raise UnspoolError(
            "partition-schema-mismatch",
            f"{differing[0]} is {now} in the files of this query, and was {before} in those that `scan` saw; "
            "call it again, with schema_mode='union' if the files differ",
        )


def _leaves(field: pa.Field, name: str, path: str) -> Iterator[Column]:
    """The columns that `--flat` makes of a field."""
    if pa.types.is_struct(field.type) and field.type.num_fields:
        for child in field.type:
            yield from _leaves(child, f"{name}.{child.name}", f"{path}.{_quoted(child.name)}")
    elif pa.types.is_fixed_size_list(field.type) and 0 < field.type.list_size <= _MAX_SELECTED:
        for item in range(field.type.list_size):
            yield from _leaves(field.type.value_field, f"{name}[{item}]", f"{path}[{item}]")
    else:
        yield Column(path, field.with_name(name))


def _is_plain(leaf: Column) -> bool:
    nested = isinstance(leaf.field.type, pa.StructType | pa.FixedSizeListType | pa.BaseExtensionType)
    return not nested and leaf.path.isprintable() and bool(leaf.field.name)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _frame(table: pa.Table) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(table)


def _tables(reader: pa.RecordBatchReader) -> Iterator[pa.Table]:
    batches, size = [], 0
    for batch in reader:
        batches.append(batch)
        size += batch.get_total_buffer_size()
        if size >= _FRAME_BYTES:
            yield pa.Table.from_batches(batches)
            batches, size = [], 0
    yield pa.Table.from_batches(batches, reader.schema)
