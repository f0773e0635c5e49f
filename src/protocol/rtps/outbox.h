/* Packs submessages into datagrams, as scatter lists, and hands them to a sink in bursts. Headers
 * are built here; payloads are only pointed at. */
#ifndef WB_PROTOCOL_RTPS_OUTBOX_H
#define WB_PROTOCOL_RTPS_OUTBOX_H

#include "protocol/rtps/wire.h"

#include <sys/uio.h>

enum {
    /* Four full segmentation offloads of the default fragment, in a first-level cache. */
    WB_RTPS_BURST_DATAGRAMS = 180,
    WB_RTPS_BURST_PARTS = 512,
    /* The most that one call may reserve. */
    WB_RTPS_MAX_RESERVE = 96,
    WB_RTPS_SCRATCH_BYTES = (WB_RTPS_BURST_DATAGRAMS + 2) * WB_RTPS_MAX_RESERVE
};

typedef struct wb_rtps_datagram {
    uint32_t parts;
    uint32_t bytes;
} wb_rtps_datagram;

/* Datagrams for one place. Each takes its parts from `parts`, after those of the one before. */
typedef struct wb_rtps_burst {
    const wb_rtps_locator *to;
    const wb_rtps_datagram *datagrams;
    size_t count;
    const struct iovec *parts;
} wb_rtps_burst;

/* The burst is good only during the call. A sink may lose datagrams, as a network may. */
typedef struct wb_rtps_sink {
    void (*send)(void *context, const wb_rtps_burst *burst);
    void *context;
} wb_rtps_sink;

/* The way to one participant. */
typedef struct wb_rtps_route {
    wb_rtps_locator to;
    uint8_t opening[WB_RTPS_OPENING_BYTES]; /* the message header and INFO_DST, prebuilt */
} wb_rtps_route;

typedef struct wb_rtps_outbox {
    wb_rtps_sink sink;
    wb_rtps_prefix self;
    uint32_t datagram_bytes;
    const wb_rtps_route *route;
    size_t room; /* left in the last datagram */
    size_t datagram_count;
    size_t part_count;
    size_t scratch_used;
    wb_rtps_datagram datagrams[WB_RTPS_BURST_DATAGRAMS];
    struct iovec parts[WB_RTPS_BURST_PARTS];
    uint8_t scratch[WB_RTPS_SCRATCH_BYTES];
} wb_rtps_outbox;

void wb_rtps_outbox_init(wb_rtps_outbox *outbox, const wb_rtps_prefix *self,
                         uint32_t datagram_bytes, wb_rtps_sink sink);

/* A `peer` of all zeros is whoever listens there. */
wb_rtps_route wb_rtps_outbox_route(const wb_rtps_outbox *outbox, const wb_rtps_prefix *peer,
                                   const wb_rtps_locator *to);

/* Everything from here to wb_rtps_outbox_send() takes `route`. */
static inline void wb_rtps_outbox_begin(wb_rtps_outbox *outbox, const wb_rtps_route *route)
{
    outbox->route = route;
}

/* Lends `length` bytes, in a datagram that has room for `following` more, attached next. */
uint8_t *wb_rtps_outbox_reserve(wb_rtps_outbox *outbox, size_t length, size_t following);

/* Adds bytes that stay as they are until they are sent, and that fit one datagram. */
void wb_rtps_outbox_attach(wb_rtps_outbox *outbox, const uint8_t *bytes, size_t length);

/* Where a sample's bytes from `offset` on are, while only its two ends have been copied. */
typedef struct wb_rtps_loan {
    const uint8_t *bytes; /* NULL for no loan */
    size_t offset;        /* less than a fragment */
} wb_rtps_loan;

/* A sample that travels in fragments. Its length and the fragment size are multiples of four. */
typedef struct wb_rtps_fragmented {
    uint32_t reader;
    uint32_t writer;
    int64_t sequence;
    uint64_t stamp;
    const uint8_t *bytes;
    uint32_t length;
    uint32_t fragment_bytes;
    wb_rtps_loan loan; /* serves every datagram but the sample's first and last */
} wb_rtps_fragmented;

/* Adds the fragments from `first`, counted from 0, up to `end`, in datagrams of their own. */
void wb_rtps_outbox_fragments(wb_rtps_outbox *outbox, const wb_rtps_fragmented *sample,
                              uint32_t first, uint32_t end);

/* Hands over what is left. */
void wb_rtps_outbox_send(wb_rtps_outbox *outbox);

#endif
