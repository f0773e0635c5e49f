/* Measures a plan. */
#ifndef WB_CONTROLLER_RUN_H
#define WB_CONTROLLER_RUN_H

#include "controller/plan.h"

/* Called before each round, with the rounds that are behind and in all. */
typedef void wb_progress(size_t done, size_t total, const char *id);

/* Gives each open point its rounds, interleaved with the others'. After a failure, as
 * wb_session_measure() gives them, the points keep the rounds that they got. */
wb_status wb_run_plan(wb_plan *plan, wb_progress *progress, wb_error *error);

/* Puts the hosts, the far build and the plan's points into a document, which then lasts as long as
 * the plan. With `interrupted` it says so, and leaves out the open points that have no round. */
void wb_run_describe(const wb_plan *plan, bool interrupted, wb_document *document);

#endif
