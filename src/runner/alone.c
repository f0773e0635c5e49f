#include "runner/alone.h"

#include "measure/ends.h"
#include "measure/floor/floor.h"
#include "measure/fragmented.h"
#include "measure/send.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct bench {
    wb_workplace *place;
    wb_tally tally;
    wb_tally floor_tally;
    wb_station ends[2]; /* by wb_role */
    wb_station floor_ends[2];
    json_t *described; /* settings and counters that come with the measuring itself */
    const char *timed;
    const char *floor;
} bench;

/* Under WB_MEDIUM_NONE the responder is all that is opened, and is both halves of the pair. */
static wb_status join(wb_workplace *place, const wb_transport *table, wb_station ends[2],
                      wb_tally *tally, wb_pair *pair)
{
    wb_station *initiator = &ends[WB_INITIATOR];
    wb_station *responder = &ends[WB_RESPONDER];
    WB_TRY(wb_station_open(responder, place, table, WB_RESPONDER, tally));
    if (table->medium == WB_MEDIUM_NONE) {
        *pair = (wb_pair){&responder->link, &responder->link};
        return table->connect(responder->link.endpoint, responder->address);
    }
    *pair = (wb_pair){&initiator->link, &responder->link};
    WB_TRY(wb_station_open(initiator, place, table, WB_INITIATOR, tally));
    WB_TRY(table->connect(responder->link.endpoint, initiator->address));
    WB_TRY(table->connect(initiator->link.endpoint, responder->address));
    return wb_station_await_ready(ends, 2);
}

static wb_status measure_socket_send(bench *self, wb_pair pair)
{
    wb_job *job = &self->place->job;
    if (job->spec.payload_bytes > WB_MAX_DATAGRAM_BYTES) {
        return wb_fail(&self->place->error, WB_UNSUPPORTED,
                       "over 60 KiB, a send would wait for the receiver");
    }
    const wb_transport table = wb_floor_for(pair.receiver->traits.medium, &job->spec);
    wb_job_follow_address(job, self->ends[WB_RESPONDER].address);
    wb_pair floor;
    WB_TRY(join(self->place, &table, self->floor_ends, &self->floor_tally, &floor));
    self->timed = "the sender's call; the receiver is drained outside the timed part";
    self->floor = table.summary;
    return wb_measure_socket_send(pair, floor, job->spec.batch, job->budget);
}

static wb_status measure_transport(bench *self)
{
    const wb_job *job = &self->place->job;
    wb_transport table;
    wb_pair pair;
    WB_TRY(wb_station_find_table(self->place, WB_INITIATOR, &table));
    WB_TRY(join(self->place, &table, self->ends, &self->tally, &pair));
    if (job->spec.bench == WB_BENCH_RTT) {
        self->timed =
            "writing, taking back and checking a message in one thread: the harness alone";
        self->floor = "one memcpy, one memcmp and one reading of the clock";
        WB_TRY(wb_measure_initiate(pair.sender, &job->spec, job->budget));
        return wb_measure_own_echo_floor(pair.sender, &self->floor_tally, job->budget);
    }
    if (pair.receiver->traits.medium < WB_MEDIUM_MEMORY) {
        return measure_socket_send(self, pair);
    }
    self->timed = "copy-in plus copy-out, in one thread";
    self->floor = "the same two memcpy calls, over four slots of shared memory";
    return wb_measure_memory_send(pair, &self->floor_tally, job->budget);
}

static wb_status measure_fragmented(bench *self)
{
    const wb_job *job = &self->place->job;
    const wb_describer describer = wb_report_describer(self->described);
    self->timed = "one write: history insert, fragmentation, and every reader's datagrams handed "
                  "to a counting sink; no network";
    self->floor = "one memcpy of the sample";
    return wb_measure_fragmented(&job->spec, job->budget, &self->tally, &self->floor_tally,
                                 &describer, self->place->watch, &self->place->error);
}

static json_t *describe(const bench *self)
{
    json_t *report = wb_tally_describe(&self->tally);
    json_object_update_recursive(report, self->described);
    for (int role = 0; role < 2; role++) {
        if (self->ends[role].is_open) {
            wb_station_describe(&self->ends[role], report);
        }
    }
    char timed[256];
    snprintf(timed, sizeof timed, self->tally.timed_batch > 1 ? "%s; in batches of %u" : "%s",
             self->timed, self->tally.timed_batch);
    wb_json_set_text(report, "timed", timed);
    json_t *floor = wb_tally_describe(&self->floor_tally);
    wb_json_set_text(floor, "timed", self->floor);
    json_object_set_new(report, "floor", floor);
    return report;
}

wb_status wb_measure_alone(wb_workplace *place, json_t **report)
{
    bench *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(&place->error);
    }
    self->place = place;
    self->described = json_pack("{s{} s{}}", "settings", "counters");
    wb_status status;
    if (!wb_tally_start(&self->tally, place->job.spec.rate_hz > 0) ||
        !wb_tally_start(&self->floor_tally, false)) {
        status = wb_fail_memory(&place->error);
    } else {
        status = place->job.spec.bench == WB_BENCH_FRAGMENTED ? measure_fragmented(self)
                                                              : measure_transport(self);
    }
    if (status == WB_OK) {
        *report = describe(self);
    }
    for (int role = 0; role < 2; role++) {
        wb_station_close(&self->ends[role]);
        wb_station_close(&self->floor_ends[role]);
    }
    wb_tally_free(&self->tally);
    wb_tally_free(&self->floor_tally);
    json_decref(self->described);
    free(self);
    return status;
}
