#include "runner/worker.h"

#include "host/sysfs.h"
#include "measure/ends.h"
#include "runner/alone.h"
#include "runner/channel.h"
#include "transport/catalog.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { IDLE_POLL_MS = 200, READY_POLL_MS = 1 };

/* From the linker: the bounds of this program's code. */
extern char __executable_start[], etext[];

typedef struct worker {
    wb_channel channel;
    wb_workplace place;
    wb_station end;
    wb_tally tally;
} worker;

/* Waits for a message of that type, meanwhile calling ready() on `joining`, if given. The caller
 * owns the message. */
static wb_status expect(worker *self, const char *type, const wb_link *joining, json_t **found)
{
    const bool polls = joining != NULL && joining->ops.ready != NULL;
    for (;;) {
        json_t *message;
        while ((message = wb_channel_next(&self->channel)) != NULL) {
            if (wb_message_is(message, type)) {
                *found = message;
                return WB_OK;
            }
            json_decref(message);
        }
        atomic_fetch_add_explicit(&self->place.watch->beats, 1, memory_order_relaxed);
        struct pollfd input = {.fd = self->channel.in, .events = POLLIN};
        if (poll(&input, 1, polls ? READY_POLL_MS : IDLE_POLL_MS) > 0) {
            if (!wb_channel_fill(&self->channel)) {
                return wb_fail(&self->place.error, WB_FAILED, "the round was given up");
            }
        } else if (polls && joining->ops.ready(joining->endpoint) > WB_AGAIN) {
            return WB_FAILED;
        }
    }
}

static wb_status await(worker *self, const char *type, const wb_link *joining)
{
    json_t *message;
    WB_TRY(expect(self, type, joining, &message));
    json_decref(message);
    return WB_OK;
}

static void send_report(const worker *self, json_t *report)
{
    const wb_sysfs_value peak_kib = wb_sysfs_field("", "/proc/self/status", "VmHWM");
    wb_json_set_count(report, "peak_rss_bytes", strtoull(peak_kib.text, NULL, 10) * WB_KIB);
    wb_json_set_text(report, "type", "report");
    wb_channel_send(&self->channel, report);
}

static wb_status join_other_end(worker *self)
{
    wb_workplace *place = &self->place;
    const wb_link *link = &self->end.link;
    wb_transport table;
    WB_TRY(wb_station_find_table(place, place->job.role, &table));
    WB_TRY(await(self, "open", NULL));
    WB_TRY(wb_station_open(&self->end, place, &table, place->job.role, &self->tally));
    json_t *opened = wb_message_new("opened");
    wb_json_set_text(opened, "address", self->end.address);
    wb_json_set_count(opened, "medium", link->traits.medium);
    wb_channel_send(&self->channel, opened);

    json_t *order;
    WB_TRY(expect(self, "connect", NULL, &order));
    const wb_status status = table.connect(link->endpoint, wb_json_text(order, "address"));
    json_decref(order);
    WB_TRY(status);
    WB_TRY(wb_station_await_ready(&self->end, 1));
    wb_channel_send(&self->channel, wb_message_new("ready"));
    return await(self, "go", link);
}

static const char *timed_in_words(const wb_job *job)
{
    if (job->spec.bench == WB_BENCH_RTT) {
        return job->spec.rate_hz > 0
                   ? "the whole round trip, from when each message was due until its echo is read"
                   : "the whole round trip of one message in flight: written, echoed and read";
    }
    if (job->spec.rate_hz > 0 && job->one_clock) {
        return "one way, from when each message was due until the receiver has read it";
    }
    return "from the first send until the receiver has read and counted the last message; no "
           "message is timed singly";
}

static wb_status measure_one_end(worker *self)
{
    const wb_job *job = &self->place.job;
    const bool paced = job->spec.rate_hz > 0;
    if (!wb_tally_start(&self->tally, paced)) {
        return wb_fail_memory(&self->place.error);
    }
    WB_TRY(join_other_end(self));
    wb_link *link = &self->end.link;
    WB_TRY(job->role == WB_INITIATOR
               ? wb_measure_initiate(link, &job->spec, job->budget)
               : wb_measure_respond(link, &job->spec, job->budget, paced && job->one_clock));
    json_t *report = wb_tally_describe(&self->tally);
    wb_station_describe(&self->end, report);
    wb_json_set_text(report, "timed", job->floor ? link->ops.summary : timed_in_words(job));
    send_report(self, report);
    return WB_OK;
}

static wb_status do_job(worker *self, const json_t *start)
{
    if (json_object_get(start, "describe") != NULL) {
        send_report(self, json_pack("{so}", "transport",
                                    wb_catalog_describe(wb_json_text(start, "describe"))));
        return WB_OK;
    }
    self->place.scratch_dir = wb_json_text(start, "scratch_dir");
    if (wb_job_read(start, &self->place.job, &self->place.error) != WB_OK) {
        return WB_FAILED;
    }
    /* Sleeps end when they should, and no timed loop faults in a page of our own code. */
    prctl(PR_SET_TIMERSLACK, 1UL);
    madvise(__executable_start, (size_t)(etext - __executable_start), MADV_POPULATE_READ);
    if (!self->place.job.alone) {
        return measure_one_end(self);
    }
    json_t *report;
    WB_TRY(wb_measure_alone(&self->place, &report));
    send_report(self, report);
    return WB_OK;
}

wb_status wb_worker_serve(wb_error *error)
{
    wb_watch *watch =
        mmap(NULL, sizeof *watch, PROT_READ | PROT_WRITE, MAP_SHARED, WB_WORKER_WATCH_FD, 0);
    if (watch == MAP_FAILED || fcntl(WB_WORKER_CHANNEL_FD, F_SETFD, FD_CLOEXEC) != 0) {
        return wb_fail(error, WB_BAD_INPUT, "only an agent starts a worker");
    }
    close(WB_WORKER_WATCH_FD);
    prctl(PR_SET_NAME, "wirebench");
    worker *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(error);
    }
    self->channel = (wb_channel){.in = WB_WORKER_CHANNEL_FD, .out = WB_WORKER_CHANNEL_FD};
    self->place.watch = watch;
    wb_error_set(&self->place.error, "the transport failed without giving a cause");

    json_t *start = NULL;
    wb_status status = expect(self, "start", NULL, &start);
    if (status == WB_OK) {
        status = do_job(self, start);
    }
    if (status != WB_OK) {
        self->place.error.text[WB_ERROR_MAX - 1] = '\0';
        wb_channel_send(&self->channel, wb_message_error(status, &self->place.error));
    }
    /* The agent closes the socket when it is this end's turn to close. */
    await(self, "never", NULL);
    wb_station_close(&self->end);
    wb_tally_free(&self->tally);
    wb_channel_free(&self->channel);
    json_decref(start);
    free(self);
    return WB_OK;
}
