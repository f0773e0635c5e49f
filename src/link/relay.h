/* The relay: a child process that makes the emulated hosts, and carries their packets through a
 * wb_emulator in real time. It ends with its parent. */
#ifndef WB_LINK_RELAY_H
#define WB_LINK_RELAY_H

#include "base/units.h"
#include "link/emulator.h"
#include "stats/histogram.h"

#include <sys/types.h>

typedef struct wb_relay_config {
    wb_emulator_config network; /* of at most WB_MAX_HOSTS hosts */
    const char *busy_cpus;      /* a list of CPUs that it keeps off, if that leaves it any */
    int rt_priority;            /* of the ends, which it must outrank; 0 for none */
} wb_relay_config;

/* What relays did. Starts as all zeros. */
typedef struct wb_relay_record {
    wb_link_counts counts;
    wb_histogram lateness; /* how long after it was due each packet arrived */
} wb_relay_record;

typedef struct wb_relay {
    pid_t pid;
    int channel;
    struct wb_relay_shared *shared;
} wb_relay;

/* Returns when the hosts are ready. WB_BAD_INPUT when this user may not make them. The caller must
 * have one thread. */
wb_status wb_relay_start(wb_relay *self, const wb_relay_config *config, wb_error *error);

/* What wb_namespaces_enter() takes to get to that host. */
wb_label wb_relay_namespace(const wb_relay *self, size_t host);

/* Gives the moment, on wb_now_ns(), from which the times of the cuts count. */
void wb_relay_time_cuts(wb_relay *self, int64_t start_ns);

/* Ends it, and adds what it did to `record`. WB_FAILED if it had died or stopped. */
wb_status wb_relay_stop(wb_relay *self, wb_relay_record *record, wb_error *error);

void wb_relay_record_add(wb_relay_record *sum, const wb_relay_record *part);

/* The counts, with the percentiles of the lateness. */
wb_link_counts wb_relay_summarise(const wb_relay_record *record);

/* How late a packet may be before the link is no longer the one that was asked for. */
double wb_relay_tolerance_ns(const wb_link_spec *link);

/* WB_FAILED, with the reason, unless the relay kept up with that link. */
wb_status wb_relay_check(const wb_link_counts *counts, const wb_link_spec *link, wb_error *error);

#endif
