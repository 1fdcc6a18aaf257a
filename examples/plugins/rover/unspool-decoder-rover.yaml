manifest_version: 1
name: rover
version: "1"
extensions: [.rvr]
magic: "RVR1"
layout:
  header: rover_log.h
  record: {struct: record_header, type: kind, length: payload_bytes, time: stamp_us, time_unit: us}
  topics:
    KIND_IMU: {name: /imu, struct: imu_sample}
    KIND_BATTERY: {name: /battery, struct: battery}
