/* What one worker is to do: the "start" message. */
#ifndef WB_RUNNER_JOB_H
#define WB_RUNNER_JOB_H

#include "measure/round.h"

enum { WB_RUN_ID_MAX = 32, WB_HOST_MAX = 64 };

typedef struct wb_job {
    wb_spec spec;
    wb_budget budget;
    wb_role role;
    bool alone; /* this worker holds both ends, and measures the floor too */
    bool floor; /* measure the floor of `medium`, not the transport */
    wb_medium medium;
    bool one_clock; /* both ends are on one host */
    char run_id[WB_RUN_ID_MAX];
    char hosts[2][WB_HOST_MAX]; /* IP addresses by wb_role; "" for loopback */
} wb_job;

json_t *wb_job_describe(const wb_job *job);
wb_status wb_job_read(const json_t *message, wb_job *job, wb_error *error);

/* Puts the job on IPv6 loopback if a transport gave such an address, so that its floor follows. */
void wb_job_follow_address(wb_job *job, const char *address);

/* The private folder of the worker that a "start" message makes, below its agent's `temporary`.
 * False when the message's run id is no plain name, or the path is too long. */
bool wb_job_scratch_path(const json_t *message, const char *temporary, char *path, size_t size);

#endif
