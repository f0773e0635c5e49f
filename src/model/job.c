#include "model/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void wb_job_follow_address(wb_job *job, const char *address)
{
    if (job->initiator_address[0] == '\0' && strstr(address, "[::1]") != NULL) {
        job->initiator_address = job->responder_address = "::1";
    }
}

const char *wb_job_temporary(void)
{
    const char *temporary = getenv("TMPDIR");
    return temporary != NULL && temporary[0] != '\0' ? temporary : "/tmp";
}

bool wb_job_scratch_path(const wb_job *job, uint32_t worker, const char *temporary, char *path,
                         size_t size)
{
    /* With a precision of 0, worker 0 has no digit, as in releases that had no other. */
    const int length = snprintf(path, size, "%s/wirebench-%s-%.0u%c", temporary, job->run_id,
                                worker, job->responder ? 'r' : 'i');
    return wb_is_name(job->run_id) && (size_t)length < size;
}
