/* The pings in flight, by sequence number, in fixed memory. It has no socket and no clock. */
#ifndef WB_MEASURE_ROUNDTRIP_FLIGHT_H
#define WB_MEASURE_ROUNDTRIP_FLIGHT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* About a second's worth at the most that one socket sends. It takes 4 MiB. */
enum { WB_FLIGHT_MAX = 1 << 19 };

typedef struct wb_flight {
    int64_t *sent_ns; /* of each ping, or what became of it */
    uint64_t mask;
    uint64_t oldest; /* all before it are answered or lost */
    uint64_t next;   /* the sequence number to send next */
    uint64_t newest_answered;
    uint64_t lost;
} wb_flight;

typedef enum wb_reply {
    WB_REPLY_FIRST,      /* the answer to a ping in flight: a sample */
    WB_REPLY_REORDERED,  /* the same, but a later ping was answered before it */
    WB_REPLY_DUPLICATED, /* its ping was already answered */
    WB_REPLY_LATE,       /* its ping was already given up */
    WB_REPLY_CORRUPT,    /* its ping is in flight, but carried another time */
    WB_REPLY_STRAY,      /* no such ping is known */
    WB_REPLY_KINDS
} wb_reply;

/* Room for at least `most` pings, up to WB_FLIGHT_MAX. False when memory is short. */
bool wb_flight_init(wb_flight *flight, uint64_t most);
void wb_flight_free(wb_flight *flight);

static inline bool wb_flight_is_empty(const wb_flight *flight)
{
    return flight->oldest == flight->next;
}

/* Notes that ping `next` left at `now_ns`, which is above 0. Without room, the oldest is lost. */
void wb_flight_launch(wb_flight *flight, int64_t now_ns);

/* Matches a reply by the header that it carries. */
wb_reply wb_flight_land(wb_flight *flight, uint64_t sequence, int64_t sent_ns);

/* Counts as lost each ping in flight that left at or before `cutoff_ns`. */
void wb_flight_expire(wb_flight *flight, int64_t cutoff_ns);

#endif
