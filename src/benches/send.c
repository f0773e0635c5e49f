/* What one send costs, with both ends in one thread. */
#include "measure/send.h"
#include "benches/bench.h"
#include "measure/floor/floor.h"

static wb_status measure_socket(wb_single_process *self, wb_pair pair)
{
    wb_job *job = &self->context->job;
    if (job->spec.payload_bytes > WB_MAX_DATAGRAM_BYTES) {
        return wb_fail(&self->context->error, WB_UNSUPPORTED,
                       "over 60 KiB, a send would wait for the receiver");
    }
    const wb_transport table =
        wb_floor_for(pair.receiver->traits.medium, WB_PATTERN_SEND, &job->spec);
    wb_job_follow_address(job, self->own.ends[WB_RESPONDER].address);
    wb_pair floor;
    wb_link no_floor = {.tally = &self->floor.tally};
    if (wb_single_process_join(self, &table, &self->floor, &floor) != WB_OK) {
        self->floor.tally.trouble =
            wb_pool_text(self->context->pool, "%s", self->context->error.text);
        floor = (wb_pair){&no_floor, &no_floor};
    }
    self->own.timed = "the sender's call; the receiver is drained outside the timed part";
    self->floor.timed = table.summary;
    return wb_measure_socket_send(pair, floor, job->spec.batch, job->budget);
}

static wb_status measure(wb_single_process *self)
{
    wb_pair pair;
    WB_TRY(wb_single_process_join_transport(self, &pair));
    if (pair.receiver->traits.medium < WB_MEDIUM_MEMORY) {
        return measure_socket(self, pair);
    }
    self->own.timed = "copy-in plus copy-out, in one thread";
    self->floor.timed = "the same two memcpy calls, over four slots of shared memory";
    return wb_measure_memory_send(pair, &self->floor.tally, self->context->job.budget);
}

const wb_bench wb_bench_send = {.name = "send",
                                .title = "Send cost",
                                .paced_title = "Send cost",
                                .heading = "Send cost",
                                .pattern = WB_PATTERN_SEND,
                                .settings = WB_SETTING_BIT(WB_SETTING_batch),
                                .measure_single = measure};
