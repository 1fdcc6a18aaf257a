"""Writes plain.bag with rosbags: the first messages of examples/data/drive.bag, in small uncompressed chunks."""

from itertools import islice
from pathlib import Path

from rosbags.rosbag1 import Reader, Writer

here = Path(__file__).parent
(here / "plain.bag").unlink(missing_ok=True)
with Reader(here.parents[4] / "examples" / "data" / "drive.bag") as reader, Writer(here / "plain.bag") as writer:
    writer.chunk_threshold = 6000
    connections = {
        c.id: writer.add_connection(c.topic, c.msgtype, msgdef=c.msgdef.data, md5sum=c.digest)
        for c in reader.connections
    }
    for connection, time, data in islice(reader.messages(), 100):
        writer.write(connections[connection.id], time, data)
