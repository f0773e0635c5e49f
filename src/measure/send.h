/* The benches that one thread runs alone. Each alternates short slices of the transport with slices
 * of its floor, so that both meet the same host. `sender` and `receiver` share one tally. */
#ifndef WB_MEASURE_SEND_H
#define WB_MEASURE_SEND_H

#include "measure/link.h"

/* Two joined endpoints. Under WB_MEDIUM_NONE they are the same one. */
typedef struct wb_pair {
    wb_link *sender;
    wb_link *receiver;
} wb_pair;

/* Times the sender alone, `batch` messages and a flush at a time. The receiver is drained and
 * checked between samples. WB_UNSUPPORTED when a send would have to wait for that. */
wb_status wb_measure_socket_send(wb_pair transport, wb_pair floor, uint32_t batch,
                                 wb_budget budget);

/* Times copy-in plus copy-out, in batches that are long enough for the clock. The floor is those
 * two copies over the same footprint. */
wb_status wb_measure_memory_send(wb_pair transport, wb_tally *floor, wb_budget budget);

/* The floor of a round trip with no far end: a copy, a comparison and a reading of the clock. */
wb_status wb_measure_own_echo_floor(const wb_link *link, wb_tally *floor, wb_budget budget);

/* Runs `slice` for the transport and for the floor by turns, first to warm up and then for the
 * budget. A slice sends `count` messages, and says WB_AGAIN when one was lost or damaged. */
typedef struct wb_slices {
    wb_status (*slice)(void *context, uint64_t count);
    void *contexts[2]; /* the transport's, then the floor's */
    wb_tally *tallies[2];
    uint64_t count; /* of a whole slice */
    const wb_link *link;
} wb_slices;

wb_status wb_slices_run(const wb_slices *slices, wb_budget budget);

#endif
