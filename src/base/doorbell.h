/* Lets one thread sleep until another, in any process, has changed some shared memory.
 *
 *   sleeper:  arm, look again, and sleep only if there is still nothing
 *   waker:    make the change, then ring
 */
#ifndef WB_BASE_DOORBELL_H
#define WB_BASE_DOORBELL_H

#include <stdatomic.h>
#include <stdint.h>

/* Starts as zeros. It has a pair of cache lines to itself. */
typedef struct wb_doorbell {
    _Alignas(128) _Atomic uint32_t armed;
} wb_doorbell;

void wb_doorbell_arm(wb_doorbell *bell);
/* May return early. */
void wb_doorbell_sleep(wb_doorbell *bell, int64_t timeout_ns);
/* Makes a system call only when the bell is armed. */
void wb_doorbell_ring(wb_doorbell *bell);

#endif
