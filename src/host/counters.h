/* The kernel's counters that tell why a thread was held up. None needs root, and one that the
 * kernel lacks stays 0. The files stay open, so a reading allocates nothing. */
#ifndef WB_HOST_COUNTERS_H
#define WB_HOST_COUNTERS_H

#include "base/pool.h"

#include <stdint.h>

/* A row is WB_COUNTER(its member and key). docs/spikes.md says what each means. */
#define WB_COUNTERS(WB_COUNTER)                                                                    \
    WB_COUNTER(span_ns)                                                                            \
    WB_COUNTER(running_ns)                                                                         \
    WB_COUNTER(queued_ns)                                                                          \
    WB_COUNTER(throttled_ns)                                                                       \
    WB_COUNTER(other_threads_ns)                                                                   \
    WB_COUNTER(sleeps)                                                                             \
    WB_COUNTER(stops)                                                                              \
    WB_COUNTER(minor_faults)                                                                       \
    WB_COUNTER(major_faults)                                                                       \
    WB_COUNTER(steal_ns)                                                                           \
    WB_COUNTER(interrupt_ns)                                                                       \
    WB_COUNTER(interrupts)

typedef struct wb_counters {
#define WB_COUNTER(name) int64_t name;
    WB_COUNTERS(WB_COUNTER)
#undef WB_COUNTER
} wb_counters;

typedef struct wb_counter_files wb_counter_files;

/* For the calling thread, and the CPUs that it may run on. For `root`, see sysfs.h. */
wb_counter_files *wb_counters_open(wb_pool *pool, const char *root);
void wb_counters_close(const wb_counter_files *files);

/* The thread's own: all but the last three. It takes a few microseconds. `stops` counts only while
 * every thread blocks SIGCONT. */
void wb_counters_read_thread(wb_counter_files *files, wb_counters *counters);

/* The last three, which are its CPUs'. It takes tens of microseconds, and more on a large host. The
 * two times move in steps of 10 ms. */
void wb_counters_read_cpus(wb_counter_files *files, wb_counters *counters);

#endif
