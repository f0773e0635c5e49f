/* One endpoint in a worker, from opening it to reporting on it. */
#ifndef WB_MEASURE_ENDPOINT_H
#define WB_MEASURE_ENDPOINT_H

#include "measure/worker_context.h"

/* Starts as all zeros, and is not to be moved. */
typedef struct wb_endpoint {
    wb_link link;
    wb_config config;
    wb_options options;
    char address[WB_ADDRESS_MAX];
    wb_traffic traffic;
    bool is_open;
} wb_endpoint;

/* Close it whatever this says. */
wb_status wb_endpoint_open(wb_endpoint *end, wb_worker_context *context, const wb_transport *table,
                           wb_role role, wb_tally *tally);
void wb_endpoint_close(wb_endpoint *end);

/* Polls ready() on `count` connected ends until all say WB_OK, for about 10 s. */
wb_status wb_endpoint_await_ready(wb_endpoint *ends, size_t count);

/* Adds what an open end says of itself to the context's report. */
void wb_endpoint_describe(const wb_endpoint *end, wb_worker_context *context);

#endif
