/* One endpoint in a worker, from opening it to reporting on it. */
#ifndef WB_RUNNER_STATION_H
#define WB_RUNNER_STATION_H

#include "measure/link.h"
#include "runner/job.h"

/* What all the ends of a worker share. */
typedef struct wb_workplace {
    wb_job job;
    const char *scratch_dir;
    wb_watch *watch;
    wb_error error;
} wb_workplace;

/* Starts as all zeros, and is not to be moved. Causes go to the workplace's error. */
typedef struct wb_station {
    wb_link link;
    wb_config config;
    wb_options options;
    char address[WB_ADDRESS_MAX];
    bool is_open;
} wb_station;

/* The table of the job's transport for that role, or of its floor. */
wb_status wb_station_find_table(wb_workplace *place, wb_role role, wb_transport *table);

/* Close it whatever this says. */
wb_status wb_station_open(wb_station *end, wb_workplace *place, const wb_transport *table,
                          wb_role role, wb_tally *tally);
void wb_station_close(wb_station *end);

/* Polls ready() on `count` connected ends until all say WB_OK, for at most 10 s. */
wb_status wb_station_await_ready(wb_station *ends, size_t count);

/* What adds to the `settings` and `counters` of a report from wb_tally_describe(). */
wb_describer wb_report_describer(json_t *report);
void wb_station_describe(const wb_station *end, json_t *report);

#endif
