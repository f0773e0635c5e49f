/* What the two ends of one round reported, read together. */
#ifndef WB_CONTROLLER_REPORTS_H
#define WB_CONTROLLER_REPORTS_H

#include "model/job.h"

typedef struct wb_reports {
    const wb_node_report *initiator;
    const wb_node_report *responder; /* NULL where one process holds both ends */
} wb_reports;

typedef struct wb_delivery {
    uint64_t sent;
    uint64_t received; /* at most `sent` */
    bool clean;        /* every message arrived once and intact */
} wb_delivery;

/* The report of the end at which the messages arrive. */
const wb_node_report *wb_reports_receiver(const wb_reports *reports, wb_pattern pattern);

wb_delivery wb_reports_delivery(const wb_reports *reports, wb_pattern pattern);

/* Whether it lost messages and heard of that by ICMP, as when the kernel has forgotten the path's
 * MTU. Such a round is worth repeating. */
bool wb_reports_blame_icmp(wb_reports reports, wb_pattern pattern);

/* Why a round that is not clean is invalid, with the way out where there is one. */
wb_error wb_reports_explain(const wb_reports *reports, wb_pattern pattern);

#endif
