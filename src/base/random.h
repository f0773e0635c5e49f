/* A small seeded generator (SplitMix64), for payloads, shuffles and injected loss. */
#ifndef WB_BASE_RANDOM_H
#define WB_BASE_RANDOM_H

#include <stdint.h>
#include <sys/random.h>

typedef struct wb_random {
    uint64_t state; /* the seed; any value will do */
} wb_random;

/* From the kernel, and so different each time: for seeds and unique names. */
static inline uint64_t wb_random_seed(void)
{
    uint64_t seed = 0;
    return getentropy(&seed, sizeof seed) == 0 ? seed : 0;
}

static inline uint64_t wb_random_next(wb_random *random)
{
    uint64_t mixed = random->state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ (mixed >> 31);
}

/* From 0 up to, but never, `bound`. */
static inline uint64_t wb_random_below(wb_random *random, uint64_t bound)
{
    return wb_random_next(random) % bound;
}

/* From 0 up to, but never, 1. */
static inline double wb_random_fraction(wb_random *random)
{
    return (double)(wb_random_next(random) >> 11) * 0x1p-53;
}

#endif
