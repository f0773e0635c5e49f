/* Gathers the evidence for spikes at one node: it reads the node's counters soon after a delay, and
 * now and then in between, and keeps the windows in which most happened.
 *
 * The timed loop's own thread reads them, at a moment that the loop chooses. Another thread would
 * have to take a CPU from some end, and so cause spikes. Times count from the start of the timed
 * part. */
#ifndef WB_MEASURE_OBSERVER_H
#define WB_MEASURE_OBSERVER_H

#include "measure/recorder.h"

#include <wirebench/transport.h>

/* In place of a period: the loop waits for each reading, so there is always room for one. */
#define WB_CLOSED_LOOP (INT64_MAX / 4)

enum { WB_QUIET_WINDOWS = 3, WB_COSTS_BETWEEN_READINGS = 20 };

typedef struct wb_observer_plan {
    /* The transport's, or NULL. It is called at each reading if it has the counter "repairs". */
    void (*describe)(void *endpoint, const wb_describer *describer);
    void *endpoint;
    int64_t period_ns; /* between two messages; 0 for none at all */
    size_t readers;    /* nodes whose readings may have to take turns */
    int64_t trip_ns;   /* what a closed loop waits for the far end's reading, beyond that itself */
    bool may_sleep;
} wb_observer_plan;

static inline bool wb_wait_sleeps(wb_wait wait)
{
    return wait == WB_WAIT_BLOCK || wait == WB_WAIT_BACKOFF;
}

typedef struct wb_observer {
    int64_t due_ns;  /* of the next reading */
    int64_t cost_ns; /* of one by every reader */

    /* The rest is private. */
    wb_observer_plan plan;
    wb_counter_files *files;
    bool reads_repairs;
    int64_t every_ns;
    int64_t patience_ns;
    wb_window last;   /* the latest reading: its time and totals */
    int64_t delay_ns; /* the longest since then, as is the next */
    int64_t sending_ns;
    int64_t first_threads_ns;
    wb_counters quiet[WB_QUIET_WINDOWS];
    size_t quiet_count;
    int64_t *weights_ns; /* of the windows that are kept */
    size_t lightest;
    wb_node_timeline report;
} wb_observer;

/* It lives in `pool`. */
wb_observer *wb_observer_new(wb_pool *pool, const wb_observer_plan *plan);

/* Finds again what there is to read and what that costs, for an endpoint that has changed. */
void wb_observer_calibrate(wb_observer *self);

/* Forgets what it has seen, and starts the first window at that time. */
void wb_observer_start(wb_observer *self, int64_t now_ns);

/* The message of `t_ns` was late by `excess_ns`, which may be 0. */
static inline void wb_observer_note_delay(wb_observer *self, int64_t t_ns, int64_t excess_ns)
{
    /* The queue behind a stall that has had its reading needs no more. */
    if (WB_UNLIKELY(excess_ns > self->report.forgotten_ns) && t_ns + excess_ns > self->last.to_ns) {
        self->delay_ns = WB_MAX(self->delay_ns, excess_ns);
        self->due_ns = WB_MIN(
            self->due_ns,
            WB_MAX(t_ns + excess_ns, self->last.to_ns + WB_COSTS_BETWEEN_READINGS * self->cost_ns));
    }
}

static inline void wb_observer_note_send(wb_observer *self, int64_t took_ns)
{
    self->sending_ns = WB_MAX(self->sending_ns, took_ns);
}

/* Ends a window. */
void wb_observer_read(wb_observer *self, int64_t now_ns);

/* Reads if that is due, and either `calm` says that it delays no message or it cannot wait. Says
 * whether it did. */
static inline bool wb_observer_poll(wb_observer *self, int64_t now_ns, bool calm)
{
    if (WB_UNLIKELY(now_ns >= self->due_ns) &&
        (calm || now_ns - self->due_ns >= self->patience_ns)) {
        wb_observer_read(self, now_ns);
        return true;
    }
    return false;
}

/* Takes the last reading, and closes its files. The answer has no recordings yet. */
wb_node_timeline *wb_observer_finish(wb_observer *self);

#endif
