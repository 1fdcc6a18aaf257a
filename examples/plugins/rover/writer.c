/* Writes two seconds of a drive to the file that its argument names. */
#include "rover_log.h"

void rover_log(FILE *file, enum record_kind kind, uint64_t stamp_us, const void *payload, uint16_t size) {
    record_header header = {kind, size, stamp_us};
    fwrite(&header, sizeof header, 1, file);
    fwrite(payload, size, 1, file);
}

int main(int argc, char **argv) {
    /* Static, so that their padding is zero and every run writes the same bytes. */
    static imu_sample imu = {.accel.z = 9.75f, .temperature = 21};
    static struct battery battery = {"main", {3700, 3710, 3690, 3705}, DISCHARGING, 22, false};

    FILE *file = argc == 2 ? fopen(argv[1], "wb") : NULL;
    if (!file) {
        fputs("usage: writer FILE\n", stderr);
        return 1;
    }
    fputs(ROVER_MAGIC, file);
    for (int i = 0; i < 100; i++) {
        uint64_t stamp_us = 1700000000000000 + 20000 * i;
        imu.accel.x = i / 8.0f;
        imu.gyro.z = i / 64.0f;
        rover_log(file, KIND_IMU, stamp_us, &imu, sizeof imu);
        if (i % 25 == 0) {
            battery.low = --battery.percent < 20;
            rover_log(file, KIND_BATTERY, stamp_us, &battery, sizeof battery);
        }
    }
    return fclose(file) != 0;
}
