#include "measure/round.h"

#include "stats/encoding.h"

#include <stdlib.h>
#include <string.h>

bool wb_tally_start(wb_tally *tally, bool paced)
{
    *tally = (wb_tally){.timed_batch = 1,
                        .latency = wb_histogram_new(),
                        .lateness = paced ? wb_histogram_new() : NULL};
    return tally->latency != NULL && (!paced || tally->lateness != NULL);
}

void wb_tally_free(wb_tally *tally)
{
    free(tally->latency);
    free(tally->lateness);
}

void wb_tally_keep_timeline(wb_tally *tally, wb_pool *pool, const wb_job *job,
                            void (*describe)(void *, const wb_describer *), void *endpoint)
{
    if (job->timeline.interval_ns == 0) {
        return;
    }
    const bool paced = job->spec.rate_hz > 0;
    const bool one_way = paced && strcmp(job->spec.bench, "stream") == 0;
    if (one_way || !job->responder) {
        tally->recorder = wb_recorder_new(pool, job->timeline, 0, one_way == job->responder);
    }
    const wb_observer_plan plan = {
        .describe = describe,
        .endpoint = endpoint,
        .period_ns = paced ? (int64_t)(1e9 / job->spec.rate_hz) : WB_CLOSED_LOOP,
        .readers = paced || job->single_process ? 1 : 2,
        .trip_ns = !paced && job->network != NULL ? job->network->round_trip_ns : 0,
        .may_sleep = wb_wait_sleeps(job->spec.wait)};
    tally->observer = wb_observer_new(pool, &plan);
}

void wb_tally_start_recording(wb_tally *tally)
{
    tally->recording = tally->observer != NULL;
    if (tally->recording) {
        wb_observer_start(tally->observer, 0);
    }
}

void wb_tally_restart(wb_tally *tally)
{
    tally->sent = 0;
    tally->received = 0;
    tally->elapsed_ns = 0;
    tally->halves[0] = tally->halves[1] = (wb_half){0};
    if (tally->latency->total > 0) {
        wb_histogram_clear(tally->latency);
    }
    if (tally->lateness != NULL && tally->lateness->total > 0) {
        wb_histogram_clear(tally->lateness);
    }
}

double wb_tally_half_ns(const wb_tally *tally, int half)
{
    enum { LEAST_MESSAGES = 8 };
    const bool paced = tally->lateness != NULL;
    wb_half found = tally->halves[half];
    if (!paced && half == 1 && tally->halves[0].count > 0) {
        found = (wb_half){tally->sent - tally->halves[0].count,
                          tally->elapsed_ns - tally->halves[0].sum};
    }
    if (found.count < LEAST_MESSAGES) {
        return 0;
    }
    const double mean = (double)found.sum / (double)found.count;
    return paced ? (double)wb_histogram_bucket_lowest((size_t)mean) : mean;
}

static const char *encoded(wb_pool *pool, const wb_histogram *histogram)
{
    char *text = histogram != NULL && histogram->total > 0 ? wb_histogram_encode(histogram) : NULL;
    const char *kept = wb_pool_text(pool, "%s", text != NULL ? text : "");
    free(text);
    return kept;
}

void wb_tally_describe(wb_pool *pool, const wb_tally *tally, wb_node_report *report)
{
    if (tally->observer != NULL) {
        report->timeline = wb_observer_finish(tally->observer);
    }
    if (tally->recorder != NULL) {
        wb_recorder_finish(tally->recorder, pool, report->timeline);
    }
    wb_fields_add_number(pool, &report->counters, "stray", (double)tally->stray);
    wb_fields_add_number(pool, &report->counters, "duplicated", (double)tally->duplicated);
    wb_fields_add_number(pool, &report->counters, "reordered", (double)tally->reordered);
    wb_fields_add_number(pool, &report->counters, "corrupt", (double)tally->corrupt);
    report->sent = tally->sent;
    report->received = tally->received;
    report->corrupt = tally->corrupt;
    report->elapsed_ns = tally->elapsed_ns;
    report->cpu_ns = tally->cpu_ns;
    report->cpu_span_ns = tally->cpu_span_ns;
    report->pacing_ns = tally->pacing_ns;
    report->window = tally->window;
    report->timed_batch = tally->timed_batch;
    report->first_half_ns = wb_tally_half_ns(tally, 0);
    report->second_half_ns = wb_tally_half_ns(tally, 1);
    report->latency = encoded(pool, tally->latency);
    report->lateness = encoded(pool, tally->lateness);
    report->interrupted = tally->interrupted;
    report->trouble = tally->trouble;
}
