#include "measure/round.h"

#include "stats/encoding.h"

#include <stdlib.h>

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

static void set_histogram(json_t *report, const char *key, const wb_histogram *histogram)
{
    char *text = histogram != NULL && histogram->total > 0 ? wb_histogram_encode(histogram) : NULL;
    if (text != NULL) {
        wb_json_set_text(report, key, text);
        free(text);
    }
}

json_t *wb_tally_describe(const wb_tally *tally)
{
    json_t *counters = json_object();
    wb_json_set_count(counters, "stray", tally->stray);
    wb_json_set_count(counters, "duplicated", tally->duplicated);
    wb_json_set_count(counters, "reordered", tally->reordered);
    wb_json_set_count(counters, "corrupt", tally->corrupt);

    json_t *report =
        json_pack("{so s{} ss*}", "counters", counters, "settings", "trouble", tally->trouble);
    wb_json_set_count(report, "sent", tally->sent);
    wb_json_set_count(report, "received", tally->received);
    wb_json_set_count(report, "corrupt", tally->corrupt);
    wb_json_set_count(report, "elapsed_ns", (uint64_t)tally->elapsed_ns);
    wb_json_set_count(report, "cpu_ns", (uint64_t)tally->cpu_ns);
    wb_json_set_count(report, "cpu_span_ns", (uint64_t)tally->cpu_span_ns);
    wb_json_set_count(report, "pacing_ns", (uint64_t)tally->pacing_ns);
    wb_json_set_count(report, "timed_batch", tally->timed_batch);
    wb_json_set_figure(report, "first_half_ns", wb_tally_half_ns(tally, 0));
    wb_json_set_figure(report, "second_half_ns", wb_tally_half_ns(tally, 1));
    set_histogram(report, "latency", tally->latency);
    set_histogram(report, "lateness", tally->lateness);
    return report;
}
