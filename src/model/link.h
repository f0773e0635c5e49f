/* An emulated link, as --link describes it. docs/links.md defines each figure. */
#ifndef WB_MODEL_LINK_H
#define WB_MODEL_LINK_H

#include "base/fields.h"

#include <stdint.h>

/* The standard spelling of a link that does nothing to its packets. */
#define WB_PERFECT_LINK "loss=0%"

enum { WB_MIN_MTU = 576, WB_MAX_MTU = 65000, WB_MAX_QUEUE_PACKETS = 100000 };

typedef enum wb_link_direction {
    WB_OUTWARD, /* to the host behind the link */
    WB_INWARD,
    WB_DIRECTIONS
} wb_link_direction;

/* One direction. */
typedef struct wb_link_way {
    double bits_per_sec; /* of IP packets; 0 for no limit */
    double delay_ns;
    double jitter_ns;
    double loss_percent;
    double burst;         /* the mean number of packets lost in a row; 1 for independent loss */
    double queue_packets; /* one of these two is 0 */
    double queue_bytes;
} wb_link_way;

typedef struct wb_link_spec {
    const char *preset; /* or "" */
    wb_link_way ways[WB_DIRECTIONS];
    uint32_t mtu;
    uint64_t seed;
} wb_link_spec;

/* Reads "rate=54M,delay=1ms:9ms" or "wifi,loss=2%". WB_BAD_INPUT names the cause. */
wb_status wb_link_spec_parse(const char *text, wb_link_spec *link, wb_error *error);

/* The standard spelling, which is never empty: the preset, then what differs from it. */
const char *wb_link_spec_format(wb_pool *pool, const wb_link_spec *link);

/* Both of the above. */
wb_status wb_link_spec_standardise(wb_pool *pool, const char *text, const char **standard,
                                   wb_error *error);

/* What the relay did with the packets of a round, or of a point, in both directions. */
typedef struct wb_link_counts {
    uint64_t packets; /* that it was given */
    uint64_t bytes;
    uint64_t lost; /* by `loss` */
    uint64_t queue_drops;
    uint64_t cut_drops;
    uint64_t relay_drops; /* because the relay itself was behind */
    double lateness_p50_ns;
    double lateness_p99_ns;
    double lateness_max_ns;
    wb_fields other;
} wb_link_counts;

#endif
