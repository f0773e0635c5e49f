/* Measures a plan. */
#ifndef WB_RUNNER_RUN_H
#define WB_RUNNER_RUN_H

#include "runner/plan.h"

typedef struct wb_progress {
    /* Optional. Called before each round, with the rounds that are behind and in all. */
    void (*report)(void *context, size_t done, size_t total, const char *id);
    void *context;
} wb_progress;

/* Gives each open point its rounds, interleaved with the others'. After a failure, as
 * wb_session_measure() gives them, the points keep the rounds that they got. */
wb_status wb_run_plan(wb_session *session, wb_plan *plan, const wb_progress *progress,
                      wb_error *error);

/* Puts the hosts, the far build and the plan's points into a document from wb_document_new().
 * With `interrupted` it says so, and leaves out the open points that have no round. */
void wb_run_describe(json_t *document, const wb_session *session, const wb_plan *plan,
                     bool interrupted);

#endif
