#include "base/event_count.h"

#include "base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A ring changes the key, so another sleeper that arms again cannot undo it. */

uint32_t wb_event_count_arm(wb_event_count *event)
{
    return atomic_fetch_or_explicit(&event->word, 1, memory_order_acq_rel) | 1;
}

void wb_event_count_sleep(wb_event_count *event, uint32_t key, int64_t timeout_ns)
{
    const struct timespec span = wb_timespec(timeout_ns);
    syscall(SYS_futex, &event->word, FUTEX_WAIT, key, &span, NULL, 0);
}

void wb_event_count_ring(wb_event_count *event)
{
    if ((atomic_fetch_add_explicit(&event->word, 0, memory_order_acq_rel) & 1) != 0) {
        atomic_fetch_add_explicit(&event->word, 1, memory_order_acq_rel);
        syscall(SYS_futex, &event->word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    }
}
