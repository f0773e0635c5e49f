/* From the reports of a round to the timelines of its points. Without --timeline these do nothing.
 */
#ifndef WB_CONTROLLER_TIMELINE_ROUNDS_H
#define WB_CONTROLLER_TIMELINE_ROUNDS_H

#include "controller/exchange.h"
#include "controller/measurement.h"
#include "model/graph_schedule.h"

/* Each gives the job its `timeline`. */
void wb_timeline_plan_pair(wb_measurement *self, wb_job *job);
void wb_timeline_plan_graph(wb_measurement *first, const wb_graph *graph, wb_job *job);

void wb_timeline_add_pair(wb_measurement *self, const wb_job *job, const wb_reports *reports,
                          bool has_service);

/* The exchange has the services, then the graph's nodes in their order. */
void wb_timeline_add_topic(wb_measurement *self, const wb_graph *graph, uint32_t topic,
                           const wb_schedule *schedule, const wb_exchange *exchange);

#endif
