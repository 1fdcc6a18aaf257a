"""A plugin for one kind of payloads, in any format that offers them."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

from ._channel import Channel

Decode: TypeAlias = Callable[[bytes], Any]


@dataclass(frozen=True)
class Encoding:
    """The whole of an executable named unspool-encoding-NAME, given to `serve`.

    Its functions run on several threads at once. An exception from `decode` is damage to that row alone, unless it
    is a bug such as a TypeError. One from `parse` makes the channel's topic unreadable, and no other.
    """

    name: str
    """The message encoding as logs store it, in lower case."""
    version: str
    """Change it whenever a payload would be decoded differently."""
    _: KW_ONLY
    decode: Decode | None = None
    """Makes a row of a payload: a mapping from field names, or a sequence in the order of a declared schema."""
    parse: Callable[[Channel], Decode | tuple[Any, Decode]] | None = None
    """In place of `decode`: takes the channel, with its stored schema. Returns the function, or (schema, function)."""
    schema: Any = None
    """Whatever `pyarrow.schema` takes. Without one, the types are inferred from a topic's first 1000 rows."""
    summary: str = ""

    def __post_init__(self) -> None:
        if (self.decode is None) == (self.parse is None):
            raise TypeError("an Encoding has either decode= or parse=")
