#include "base/doorbell.h"

#include "base/clock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Arming and ringing both exchange the same word, so one of them comes first. If ringing does,
 * arming acquires the change and the second look finds it. If arming does, ringing reads 1 and
 * wakes. So no wake-up is lost. */

void wb_doorbell_arm(wb_doorbell *bell)
{
    atomic_exchange_explicit(&bell->armed, 1, memory_order_acq_rel);
}

void wb_doorbell_sleep(wb_doorbell *bell, int64_t timeout_ns)
{
    const struct timespec span = wb_timespec(timeout_ns);
    syscall(SYS_futex, &bell->armed, FUTEX_WAIT, 1, &span, NULL, 0);
}

void wb_doorbell_ring(wb_doorbell *bell)
{
    if (atomic_exchange_explicit(&bell->armed, 0, memory_order_acq_rel) != 0) {
        syscall(SYS_futex, &bell->armed, FUTEX_WAKE, 1, NULL, NULL, 0);
    }
}
