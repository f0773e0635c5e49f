/* One end's share of one message's trip, by the kernel's timestamps. Each is a difference between
 * two readings of one clock, so it is true whatever the other host's clock says. */
#ifndef WB_MODEL_TRIP_H
#define WB_MODEL_TRIP_H

#include <stdint.h>

/* A report carries these as a flat list of integers. */
typedef struct wb_trip_share {
    int64_t sequence;
    int64_t trip_ns;      /* the whole, from the end at which it finishes; else 0 */
    int64_t sending_ns;   /* from its start at this end until the driver had its last byte */
    int64_t receiving_ns; /* from the driver's handing over its last byte until it was read */
    int64_t card_ns;      /* of a round trip: between driver and wire, in and out; or 0 */
} wb_trip_share;

#define WB_TRIP_SHARE_VALUES (sizeof(wb_trip_share) / sizeof(int64_t))

/* The most that an end reports of one round. */
enum { WB_MAX_TRIP_SHARES = 2048 };

#endif
