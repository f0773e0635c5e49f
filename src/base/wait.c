#include "base/wait.h"

#include "base/clock.h"
#include "base/numbers.h"

#include <sched.h>

enum { BACKOFF_SPINS = 64, BACKOFF_YIELDS = 64, DOUBLINGS = 10 };

static void sleep_longer(uint32_t sleeps, int64_t limit_ns)
{
    const int64_t span_ns = WB_US << WB_MIN(sleeps, DOUBLINGS);
    if (limit_ns > 0) {
        wb_sleep_ns(WB_MIN(span_ns, limit_ns));
    }
}

void wb_wait_idle(wb_wait wait, uint32_t misses, int64_t limit_ns)
{
    if (wait == WB_WAIT_BLOCK) {
        sleep_longer(misses, limit_ns);
    } else if (wait == WB_WAIT_SPIN || (wait == WB_WAIT_BACKOFF && misses < BACKOFF_SPINS)) {
        wb_cpu_relax();
    } else if (wait == WB_WAIT_YIELD || misses < BACKOFF_SPINS + BACKOFF_YIELDS) {
        sched_yield();
    } else {
        sleep_longer(misses - BACKOFF_SPINS - BACKOFF_YIELDS, limit_ns);
    }
}
