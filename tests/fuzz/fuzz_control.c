/* Control messages. The input is what arrives on a channel: jobs for a worker, and reports for the
 * point of the latest job. */
#include "result/point.h"
#include "runner/channel.h"
#include "runner/job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void take(const json_t *message, wb_point **point)
{
    wb_job job;
    wb_error error;
    char path[128];
    if (wb_message_is(message, "start") && wb_job_read(message, &job, &error) == WB_OK) {
        if (wb_job_scratch_path(message, "tmp", path, sizeof path) &&
            strchr(path + 4, '/') != NULL) {
            abort();
        }
        wb_point_free(*point);
        *point = wb_point_new(&job.spec);
    } else if (*point != NULL && wb_point_is_open(*point)) {
        wb_point_add_round(*point, &(wb_reports){message, json_object_get(message, "responder")});
        if (wb_point_wants_floor(*point)) {
            wb_point_add_floor(*point, &(wb_reports){json_object_get(message, "floor"), message});
        }
        json_decref(wb_point_describe(*point));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const int fd = memfd_create("input", 0);
    if (pwrite(fd, bytes, length, 0) != (ssize_t)length) {
        abort();
    }
    wb_channel channel = {.in = fd, .out = -1};
    wb_point *point = NULL;
    while (wb_channel_fill(&channel)) {
        for (json_t *message; (message = wb_channel_next(&channel)) != NULL;) {
            take(message, &point);
            json_decref(message);
        }
    }
    wb_point_free(point);
    wb_channel_free(&channel);
    close(fd);
    return 0;
}
