/* What a loop does between two polls that found nothing. */
#ifndef WB_BASE_WAIT_H
#define WB_BASE_WAIT_H

#include <wirebench/transport.h>

/* In the order of wb_wait. */
#define WB_WAIT_NAMES "spin|yield|backoff|block"

/* Tells the core that this is a spin loop. */
static inline void wb_cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Asks for a cache line that is about to be written. It never faults. */
static inline void wb_prefetch_for_write(const void *line)
{
#if defined(__x86_64__)
    /* The builtin gives this only under -mprfchw. A core that lacks it does nothing. */
    __asm__("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* Gives the CPU away as `wait` does after `misses` empty polls in a row. Spinning never does.
 * Backoff spins, then yields, then sleeps for 1 us, doubling to about 1 ms but never beyond
 * `limit_ns`. Blocking, where there is nothing to block on, sleeps like that from the start. */
void wb_wait_idle(wb_wait wait, uint32_t misses, int64_t limit_ns);

#endif
