/* The jobs of a worker that take further orders. Each calls wb_orders_conclude(). */
#ifndef WB_WORKER_JOBS_H
#define WB_WORKER_JOBS_H

#include "benches/bench.h"
#include "worker/orders.h"

/* One end of a pair. */
void wb_job_be_end(wb_orders *orders, const wb_bench *bench);

/* One node of a graph. */
void wb_job_be_node(wb_orders *orders);

/* One end of a probe of the link. */
void wb_job_probe(wb_orders *orders);

/* Keeps the daemon that the transport needs on this host. */
void wb_job_keep_service(wb_orders *orders);

#endif
