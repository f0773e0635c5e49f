/* A doorbell (see doorbell.h) for many sleepers and one waker, who wakes them all with one system
 * call. */
#ifndef WB_BASE_EVENT_COUNT_H
#define WB_BASE_EVENT_COUNT_H

#include <stdatomic.h>
#include <stdint.h>

/* Starts as zeros. */
typedef struct wb_event_count {
    _Alignas(128) _Atomic uint32_t word; /* twice the wake-ups so far, plus 1 while armed */
} wb_event_count;

/* Gives the key to sleep with. */
uint32_t wb_event_count_arm(wb_event_count *event);
void wb_event_count_sleep(wb_event_count *event, uint32_t key, int64_t timeout_ns);
void wb_event_count_ring(wb_event_count *event);

#endif
