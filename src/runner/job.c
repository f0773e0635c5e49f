#include "runner/job.h"

#include "base/payload.h"
#include "runner/channel.h"

#include <stdio.h>

json_t *wb_job_describe(const wb_job *job)
{
    json_t *message = wb_message_new("start");
    json_object_set_new(message, "point", wb_spec_describe(&job->spec));
    wb_json_set_count(message, "count", job->budget.count);
    wb_json_set_count(message, "duration_ns", (uint64_t)job->budget.duration_ns);
    wb_json_set_bool(message, "floorless", job->budget.floorless);
    wb_json_set_bool(message, "responder", job->role == WB_RESPONDER);
    wb_json_set_bool(message, "alone", job->alone);
    wb_json_set_bool(message, "floor", job->floor);
    wb_json_set_count(message, "medium", job->medium);
    wb_json_set_bool(message, "one_clock", job->one_clock);
    wb_json_set_text(message, "run_id", job->run_id);
    wb_json_set_text(message, "initiator_host", job->hosts[WB_INITIATOR]);
    wb_json_set_text(message, "responder_host", job->hosts[WB_RESPONDER]);
    return message;
}

wb_status wb_job_read(const json_t *message, wb_job *job, wb_error *error)
{
    *job = (wb_job){.budget = {.count = wb_json_count(message, "count"),
                               .duration_ns = (int64_t)wb_json_count(message, "duration_ns"),
                               .floorless = wb_json_bool(message, "floorless")},
                    .role = wb_json_bool(message, "responder") ? WB_RESPONDER : WB_INITIATOR,
                    .alone = wb_json_bool(message, "alone"),
                    .floor = wb_json_bool(message, "floor"),
                    .medium = (wb_medium)WB_MIN(wb_json_count(message, "medium"), WB_MEDIUM_NONE),
                    .one_clock = wb_json_bool(message, "one_clock")};
    snprintf(job->run_id, sizeof job->run_id, "%s", wb_json_text(message, "run_id"));
    snprintf(job->hosts[WB_INITIATOR], WB_HOST_MAX, "%s", wb_json_text(message, "initiator_host"));
    snprintf(job->hosts[WB_RESPONDER], WB_HOST_MAX, "%s", wb_json_text(message, "responder_host"));
    WB_TRY(wb_spec_read(json_object_get(message, "point"), &job->spec, error));
    if (job->spec.payload_bytes > WB_MAX_PAYLOAD_BYTES) {
        return wb_fail(error, WB_BAD_INPUT, "the payload is over the limit of 4 MiB");
    }
    return WB_OK;
}

void wb_job_follow_address(wb_job *job, const char *address)
{
    if (job->hosts[WB_INITIATOR][0] == '\0' && strstr(address, "[::1]") != NULL) {
        snprintf(job->hosts[WB_INITIATOR], WB_HOST_MAX, "::1");
        snprintf(job->hosts[WB_RESPONDER], WB_HOST_MAX, "::1");
    }
}

bool wb_job_scratch_path(const json_t *message, const char *temporary, char *path, size_t size)
{
    const char *run_id = wb_json_text(message, "run_id");
    const int length = snprintf(path, size, "%s/wirebench-%s-%c", temporary, run_id,
                                wb_json_bool(message, "responder") ? 'r' : 'i');
    return run_id[0] != '\0' && run_id[strspn(run_id, WB_NAME_LETTERS)] == '\0' &&
           (size_t)length < size;
}
