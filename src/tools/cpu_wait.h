/* Measures how long the calling thread is kept from running. Both calls read files, so they go
 * around a timed loop. What the kernel does not count stays 0. */
#ifndef WB_TOOLS_CPU_WAIT_H
#define WB_TOOLS_CPU_WAIT_H

#include "tools/results.h"

wb_cpu_wait wb_cpu_wait_start(void);
wb_cpu_wait wb_cpu_wait_since(wb_cpu_wait start);

/* Whether a quota, or other work, took enough of the span to spoil the figures. */
bool wb_cpu_was_throttled(wb_cpu_wait cpu);
bool wb_cpu_was_contended(wb_cpu_wait cpu);

#endif
