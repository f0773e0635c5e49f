/* A round in which one worker holds both ends, and measures the floor too. */
#ifndef WB_MEASURE_SINGLE_PROCESS_H
#define WB_MEASURE_SINGLE_PROCESS_H

#include "measure/endpoint.h"
#include "measure/send.h"

/* The transport, or its floor. */
typedef struct wb_subject {
    wb_tally tally;
    wb_endpoint ends[2]; /* by wb_role */
    const char *timed;   /* in words */
} wb_subject;

typedef struct wb_single_process {
    wb_worker_context *context;
    wb_subject own;
    wb_subject floor;
} wb_single_process;

/* Opens and connects a subject's two ends. Under WB_MEDIUM_NONE there is one, which is both. */
wb_status wb_single_process_join(wb_single_process *self, const wb_transport *table,
                                 wb_subject *subject, wb_pair *pair);

/* The same for the job's transport. */
wb_status wb_single_process_join_transport(wb_single_process *self, wb_pair *pair);

/* Calls `measure`, fills the context's report, with the floor's within it, and closes the ends. */
wb_status wb_single_process_run(wb_worker_context *context,
                                wb_status (*measure)(wb_single_process *self));

#endif
