#!/usr/bin/python3
"""Look up a pose for each message of /seen with rosbag and tf2, as a ROS user would.

usage: tf2_peer.py BAG PARENT CHILD OUT.npy     needs Debian's python3-rosbag and python3-tf2
"""

import sys

import numpy as np
import rosbag
import rospy
import tf2_py


def main(path: str, parent: str, child: str, out: str) -> None:
    buffer, stamps = tf2_py.BufferCore(rospy.Duration(10**6)), []
    with rosbag.Bag(path) as bag:
        for topic, message, _ in bag.read_messages(["/tf", "/tf_static", "/seen"]):
            if topic == "/seen":
                stamps.append(message.header.stamp)
                continue
            for transform in message.transforms:
                (buffer.set_transform if topic == "/tf" else buffer.set_transform_static)(transform, "")
    poses = []
    for stamp in stamps:
        try:
            found = buffer.lookup_transform_core(parent, child, stamp).transform
            t, r = found.translation, found.rotation
            poses.append((t.x, t.y, t.z, r.x, r.y, r.z, r.w))
        except tf2_py.ExtrapolationException:
            poses.append((np.nan,) * 7)
    np.save(out, poses)


if __name__ == "__main__":
    main(*sys.argv[1:])
