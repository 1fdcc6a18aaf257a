"""Write a decoder for a log format in Python. It needs the extra ``unspool[plugin]``.

The record tier, `Records`, makes a decoder of one loop::

    def read(log: plugin.Log) -> None:
        for message in my_parser.parse(log.source.path()):
            log.topic(message.name).add(message.time_ns, message.values)

    plugin.serve(plugin.Records(plugin.Format("rover", "1.0", extensions=[".rover"]), read))

The batch tier, `Decoder`, is for a parser that gives whole columns or has an index.
Either way the host applies fields, windows and filters.

An `Encoding` decodes one kind of payloads, inside MCAP, a bag or any format that offers them.
"""

from ._channel import Channel
from ._decoder import Attachment, Decoder, Format, Metadata, Position, Request, Sink, Split, Topic
from ._encoding import Encoding
from ._fault import Fault
from ._field import field
from ._guessed import ALSO_FITS_KEY, FITS_ANY, TYPES_OPTION, WIDEN_OPTION
from ._log import Log
from ._records import Records
from ._rows import Rows
from ._source import Limits, Source

try:
    from ._server import serve
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"unspool.plugin needs grpcio and protobuf, which the extra unspool[plugin] installs: {error}", name=error.name
    ) from None

__all__ = [
    "ALSO_FITS_KEY",
    "FITS_ANY",
    "TYPES_OPTION",
    "WIDEN_OPTION",
    "Attachment",
    "Channel",
    "Decoder",
    "Encoding",
    "Fault",
    "Format",
    "Limits",
    "Log",
    "Metadata",
    "Position",
    "Records",
    "Request",
    "Rows",
    "Sink",
    "Source",
    "Split",
    "Topic",
    "field",
    "serve",
]
