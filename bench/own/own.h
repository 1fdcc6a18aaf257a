#include <stdint.h>

#pragma pack(1)
struct head { uint64_t stamp_us; uint16_t kind, bytes; };
struct imu { float gyro[3], accel[3]; };
struct attitude { float q[4]; };
struct vector { float xyz[3]; };
