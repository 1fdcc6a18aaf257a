#!/usr/bin/env python3
"""Write logs/later.mcap: the first three messages of examples/data/drive.bag, ten seconds later, as ros1msg.

pip install mcap==1.6.0 rosbags==0.11.9
"""

from itertools import islice
from pathlib import Path

from mcap.writer import Writer
from rosbags.rosbag1 import Reader

HERE = Path(__file__).parent

with Reader(HERE / "../../../examples/data/drive.bag") as bag, (HERE / "logs/later.mcap").open("wb") as file:
    writer = Writer(file)
    writer.start(profile="ros1")
    schema = writer.register_schema("sensor_msgs/Imu", "ros1msg", bag.connections[0].msgdef.data.encode())
    channel = writer.register_channel("/imu", "ros1", schema)
    for _, ns, data in islice(bag.messages(), 3):
        writer.add_message(channel, log_time=ns + 10**10, data=bytes(data), publish_time=ns + 5)
    writer.finish()  # type: ignore[no-untyped-call, unused-ignore]
