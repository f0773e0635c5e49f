/* How a far host's clock relates to this one's. Nothing here takes the two directions of a link to
 * be alike: all that is assumed is that a message arrives after it left. */
#ifndef WB_MODEL_CLOCK_MAP_H
#define WB_MODEL_CLOCK_MAP_H

#include <stdbool.h>
#include <stdint.h>

/* When one message left and arrived, each time on the clock of its host. */
typedef struct wb_crossing {
    int64_t near_ns;
    int64_t far_ns;
} wb_crossing;

/* The quickest crossings of some exchanges. The far clock is ahead by at most what `out` shows, and
 * by at least what `back` does. All zeros before the first. */
typedef struct wb_clock_reading {
    wb_crossing out;
    wb_crossing back;
} wb_clock_reading;

/* A question left at `asked_ns`, the far host read `far_ns`, and the answer came at `answered_ns`.
 */
void wb_clock_reading_add(wb_clock_reading *reading, int64_t asked_ns, int64_t far_ns,
                          int64_t answered_ns);

/* A straight line through two times that are taken for the same moment. All zeros for one clock. */
typedef struct wb_clock_map {
    int64_t near_ns;
    int64_t far_ns;
    double drift; /* what the far clock gains, as a share of the time that it shows */
} wb_clock_map;

/* The line through the middle of `latest`. It has a drift where `earliest` proves one. */
wb_clock_map wb_clock_map_fit(const wb_clock_reading *earliest, const wb_clock_reading *latest);

static inline int64_t wb_clock_map_near_ns(const wb_clock_map *map, int64_t far_ns)
{
    const int64_t since_ns = far_ns - map->far_ns;
    return map->near_ns + since_ns - (int64_t)(map->drift * (double)since_ns);
}

static inline int64_t wb_clock_map_far_ns(const wb_clock_map *map, int64_t near_ns)
{
    const int64_t since_ns = near_ns - map->near_ns;
    return map->far_ns + since_ns + (int64_t)(map->drift * (double)since_ns);
}

/* The most by which the map can be wrong between two readings, if the clocks kept their rates. */
int64_t wb_clock_map_error_ns(const wb_clock_map *map, const wb_clock_reading *before,
                              const wb_clock_reading *after);

#endif
