/* The controller's steps through one job. */
#ifndef WB_RUNNER_EXCHANGE_H
#define WB_RUNNER_EXCHANGE_H

#include "runner/agents.h"
#include "runner/job.h"

/* Starts as all zeros. */
typedef struct wb_outcome {
    json_t *reports[2]; /* by wb_role; the responder's is NULL for a job done alone */
    wb_medium medium;   /* as the responder found it */
    char address[WB_ADDRESS_MAX];
    bool joined; /* both ends were ready */
} wb_outcome;

/* Gives the job a fresh run id and has fresh workers do it. On return they are gone, unless the
 * agents are broken. Free the outcome whatever this says. */
wb_status wb_exchange_measure(wb_agents *agents, wb_job *job, wb_outcome *outcome, wb_error *error);
void wb_outcome_free(wb_outcome *outcome);

/* Has a worker of that end load a transport. The caller owns the description. */
wb_status wb_exchange_describe(wb_agents *agents, wb_role role, const char *name,
                               json_t **description, wb_error *error);

#endif
