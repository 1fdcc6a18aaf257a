manifest_version: 1
name: own
extensions: [.own]
magic: OWN1
layout:
  header: own.h
  record: {struct: head, type: kind, length: bytes, time: stamp_us, time_unit: us}
  topics:
    1: {name: /imu, struct: imu}
    2: {name: /attitude, struct: attitude}
    3: {name: /angular_velocity, struct: vector}
    4: {name: /acceleration, struct: vector}
