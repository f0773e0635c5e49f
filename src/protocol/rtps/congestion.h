/* Congestion control for one writer and one reader: how much may be on its way, and how fast.
 *
 * The window is twice what the path delivers in its shortest round trip. So it doubles each round
 * trip until the path is full, and a radio's random loss does not shrink it. Heavy loss means that
 * a queue is too short for bursts of that size, and from then on sending is also paced. */
#ifndef WB_PROTOCOL_RTPS_CONGESTION_H
#define WB_PROTOCOL_RTPS_CONGESTION_H

#include "protocol/rtps/wire.h"

enum { WB_RTPS_RATE_ROUNDS = 8 };

/* Byte counts wrap. A round lasts from one echo to that of the first probe sent after it. */
typedef struct wb_rtps_congestion {
    uint32_t datagram_bytes;
    uint32_t fixed_window_bytes;
    uint32_t window_bytes;
    uint32_t sent_bytes;
    uint32_t probes;      /* sent so far */
    wb_rtps_probe echoed; /* the latest; its number is 0 until there is one */
    int64_t least_rtt_ns;
    int64_t least_rtt_at_ns;
    int64_t smooth_rtt_ns;

    wb_rtps_probe round_echo;
    int64_t round_ns;
    uint32_t round_probes;
    bool held_back; /* in this round, so its rate is the path's and not the application's */
    uint32_t rounds;
    double rates[WB_RTPS_RATE_ROUNDS]; /* bytes a nanosecond */

    uint32_t careful_rounds; /* left until the pace may double again */
    double pace;             /* bytes a nanosecond, or 0 for bursts */
    int64_t send_at_ns;
} wb_rtps_congestion;

/* With `fixed_window_bytes` other than 0, only the round trip is measured. */
void wb_rtps_congestion_init(wb_rtps_congestion *self, uint32_t datagram_bytes,
                             uint32_t fixed_window_bytes);

/* The bytes that may go now. With 0, the caller waits for an echo or for `*due_ns`. */
uint32_t wb_rtps_congestion_allowance(wb_rtps_congestion *self, int64_t now_ns, int64_t *due_ns);
void wb_rtps_congestion_sent(wb_rtps_congestion *self, uint32_t bytes, int64_t now_ns);

wb_rtps_probe wb_rtps_congestion_probe(wb_rtps_congestion *self, int64_t now_ns);
/* Passes over an echo that is old, or of no probe that was sent. */
void wb_rtps_congestion_echo(wb_rtps_congestion *self, const wb_rtps_probe *echo, int64_t now_ns);

#endif
