/* What all the work of one worker shares: its job, and the report that it fills. */
#ifndef WB_MEASURE_WORKER_CONTEXT_H
#define WB_MEASURE_WORKER_CONTEXT_H

#include "measure/link.h"
#include "transport/options.h"

typedef struct wb_worker_context {
    wb_pool *pool;
    wb_job job;
    wb_pattern pattern;
    const char *scratch_dir;
    const char *service_address; /* "" for none */
    wb_watch *watch;
    wb_node_report report;
    wb_error error; /* the cause of any failure */
} wb_worker_context;

/* Loads the table of the job's transport for that role, or of its floor. */
wb_status wb_worker_load(wb_worker_context *context, wb_role role, wb_transport *table);

/* What the job asks of that table in that role. The config points into `options`. */
wb_status wb_worker_configure(wb_worker_context *context, const wb_transport *table, wb_role role,
                              wb_options *options, wb_config *config);

/* What adds to the report's settings, counters and warnings. */
wb_describer wb_worker_describer(wb_worker_context *context);

#endif
