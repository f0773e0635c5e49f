/* What lies between the two ends of a pair when that is not loopback, and what follows from it for
 * time-outs, windows and the length of a round. All functions take NULL for loopback. */
#ifndef WB_MODEL_NETWORK_H
#define WB_MODEL_NETWORK_H

#include "base/error.h"
#include "base/fields.h"

/* Which end can start a conversation. The answers then pass too. */
typedef enum wb_passage {
    WB_PASSES_BOTH_WAYS,
    WB_PASSES_OUT, /* from the initiator */
    WB_PASSES_IN,
    WB_PASSES_NOT
} wb_passage;

#define WB_PASSAGE_NAMES "both|out|in|none"

typedef struct wb_network {
    int64_t round_trip_ns; /* the median, when idle */
    int64_t shortest_round_trip_ns;
    uint64_t bits_per_sec; /* from the initiator; 0 when unknown, as are the next two */
    uint64_t return_bits_per_sec;
    uint32_t mtu_bytes;
    bool mtu_unannounced; /* longer packets vanish without an ICMP error */
    bool drops_fragments;
    wb_passage udp;
    wb_passage tcp;
    bool nat;
    /* By wb_role, under `nat`: the address that a host has, and what the other host knows it by. */
    const char *own_address[2];
    const char *outer_address[2];
    wb_fields other;
} wb_network;

/* The ports that every socket keeps to. Both are 0 for any. */
typedef struct wb_port_range {
    uint32_t first;
    uint32_t last;
} wb_port_range;

/* Reads 7400-7419. WB_BAD_INPUT names the cause. */
wb_status wb_port_range_parse(const char *text, wb_port_range *range, wb_error *error);

/* How long these bytes take to enter the link, in its slower direction. */
int64_t wb_network_transit_ns(const wb_network *network, size_t bytes);

/* What a time-out grows by, when so many bytes must cross before the answer can come. */
int64_t wb_network_allowance_ns(const wb_network *network, size_t bytes);

/* The messages in flight that keep the link full, and its queue short; 0 for any number. `lossy`
 * says that a full queue would lose messages, and not just hold them back. */
uint64_t wb_network_window(const wb_network *network, size_t payload_bytes, bool lossy);

/* The messages that are on their way while the link is full. */
double wb_network_capacity(const wb_network *network, size_t payload_bytes);

/* How long congestion control takes to open up, and a shaper to use up its burst. */
int64_t wb_network_warm_up_ns(const wb_network *network);

/* The length of a round in which filling and draining the link play no part. */
int64_t wb_network_round_ns(const wb_network *network);

wb_passage wb_network_passage(const wb_network *network, wb_medium medium);

wb_opening wb_network_opening(const wb_network *network, wb_medium medium, wb_role role);

/* What about it may keep such messages from arriving, with the way out; "" for nothing. */
wb_error wb_network_obstacle(const wb_network *network, wb_medium medium, size_t payload_bytes);

#endif
