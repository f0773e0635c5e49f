/* A worker's line to its agent. */
#ifndef WB_WORKER_ORDERS_H
#define WB_WORKER_ORDERS_H

#include "codec/channel.h"
#include "measure/worker_context.h"

typedef struct wb_orders {
    wb_channel channel;
    uint32_t worker; /* this one's number at its agent */
    wb_worker_context context;
} wb_orders;

enum { WB_IDLE_BEAT_MS = 200 };

/* Takes the next message, or says WB_AGAIN when none comes in time. It fails when the agent closes
 * the channel. */
wb_status wb_orders_next(wb_orders *self, int timeout_ms, wb_control *message);

/* Optional work between two looks at the channel. WB_AGAIN counts as WB_OK. */
typedef struct wb_idle_work {
    wb_status (*call)(void *context);
    void *context;
    int every_ms;
} wb_idle_work;

/* Waits for a message of that type, and passes over others. `message` and `idle` may be NULL. */
wb_status wb_orders_await(wb_orders *self, wb_control_type type, const wb_idle_work *idle,
                          wb_control *message);

uint64_t wb_own_peak_rss_bytes(void);

void wb_orders_answer(const wb_orders *self, wb_control message);

/* Sends the context's report. Its peak memory leaves out what a timeline took. */
void wb_orders_report(const wb_orders *self);

/* Sends the context's report, or its error when `status` is a failure. Then it waits until the
 * agent closes the channel, which is this worker's turn to close what it has opened. */
void wb_orders_conclude(wb_orders *self, wb_status status);

#endif
