/* Control messages. The input is what arrives on a channel: jobs for a worker, and reports for the
 * point of the latest job. */
#include "codec/channel.h"
#include "controller/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void take(wb_pool *pool, const wb_control *message, wb_measurement **point)
{
    const wb_job *job = &message->job;
    const wb_node_report *report = &message->report;
    wb_error error;
    char path[128];
    if (message->type == WB_CONTROL_START &&
        wb_plan_check_stored(&(wb_point){.id = "", .spec = job->spec}, &error) == WB_OK) {
        if (wb_job_scratch_path(job, message->worker, "tmp", path, sizeof path) &&
            strchr(path + 4, '/') != NULL) {
            abort();
        }
        wb_spec spec = job->spec;
        spec.rounds = WB_MAX(spec.rounds, 1);
        wb_measurement_free(*point);
        *point = wb_measurement_new(&spec);
    } else if (message->type == WB_CONTROL_REPORT && *point != NULL &&
               wb_measurement_is_open(*point)) {
        wb_measurement_add_round(*point, &(wb_reports){report, report->floor});
        if (wb_measurement_wants_floor(*point) && report->floor != NULL) {
            wb_measurement_add_floor(*point, &(wb_reports){report->floor, report});
        }
        wb_measurement_summarise(*point, pool);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const int fd = memfd_create("input", 0);
    if (pwrite(fd, bytes, length, 0) != (ssize_t)length) {
        abort();
    }
    wb_channel channel = {.in = fd, .out = -1};
    wb_pool *pool = wb_pool_new();
    wb_measurement *point = NULL;
    while (wb_channel_fill(&channel)) {
        for (wb_control message; wb_channel_next(&channel, pool, &message);) {
            take(pool, &message, &point);
        }
    }
    wb_measurement_free(point);
    wb_pool_free(pool);
    wb_channel_free(&channel);
    close(fd);
    return 0;
}
