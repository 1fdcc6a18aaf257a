/* The log format of a small rover: "RVR1", then records. */
#ifndef ROVER_LOG_H
#define ROVER_LOG_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ROVER_MAGIC "RVR1"
#define ROVER_CELLS 4

enum record_kind { KIND_IMU = 1, KIND_BATTERY };

typedef enum { DISCHARGING, CHARGING, FULL } charge_state;

/* Starts each record, and is followed by payload_bytes bytes. */
typedef struct __attribute__((packed)) {
    uint8_t kind;
    uint16_t payload_bytes;
    uint64_t stamp_us;
} record_header;

typedef struct {
    float x, y, z;
} vec3;

typedef struct {
    vec3 accel;
    vec3 gyro;
    int16_t temperature;
} imu_sample;

struct battery {
    char pack[8];
    uint16_t cell_mv[ROVER_CELLS];
    charge_state state;
    uint8_t percent : 7;
    bool low : 1;
};

void rover_log(FILE *file, enum record_kind kind, uint64_t stamp_us, const void *payload, uint16_t size);

#ifdef __cplusplus
}
#endif

#endif
