/* The kernel's small text files. `root` is "" for this host, or a folder that holds a copy of its
 * /sys, /proc and /etc; every `path` starts with a slash. */
#ifndef WB_HOST_SYSFS_H
#define WB_HOST_SYSFS_H

#include "base/error.h"

#include <stdbool.h>
#include <stdio.h>

#define WB_SYS_CPU "/sys/devices/system/cpu"
#define WB_SYS_CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"

typedef struct wb_sysfs_value {
    bool present;
    char text[256]; /* without the blanks around it; "" when absent */
} wb_sysfs_value;

/* For reading. NULL when it cannot be opened. */
FILE *wb_sysfs_open(const char *root, const char *path);

/* The first line of a file. */
wb_sysfs_value wb_sysfs_read(const char *root, const char *path);

/* The value, without quotes, in the first line that reads "KEY: VALUE", "KEY=VALUE" or
 * "KEY NUMBER". */
wb_sysfs_value wb_sysfs_field(const char *root, const char *path, const char *key);

#endif
