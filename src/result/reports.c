#include "result/reports.h"

#include "base/numbers.h"
#include "base/units.h"
#include "stats/encoding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double sum_of_ends(const wb_reports *reports, const char *key)
{
    return wb_json_number(reports->initiator, key) + wb_json_number(reports->responder, key);
}

static const json_t *receiver_of(const wb_reports *reports, wb_bench bench)
{
    return bench == WB_BENCH_STREAM ? reports->responder : reports->initiator;
}

wb_delivery wb_reports_delivery(const wb_reports *reports, wb_bench bench)
{
    const uint64_t sent = wb_json_count(reports->initiator, "sent");
    const uint64_t received = wb_json_count(receiver_of(reports, bench), "received");
    return (wb_delivery){.sent = sent,
                         .received = WB_MIN(received, sent),
                         .clean = sent > 0 && received == sent &&
                                  wb_json_count(reports->initiator, "received") == sent &&
                                  sum_of_ends(reports, "corrupt") == 0 &&
                                  wb_json_text(reports->initiator, "trouble")[0] == '\0'};
}

static uint64_t counter_sum(const wb_reports *reports, const char *key)
{
    return wb_json_count(json_object_get(reports->initiator, "counters"), key) +
           wb_json_count(json_object_get(reports->responder, "counters"), key);
}

wb_error wb_reports_explain(const wb_reports *reports, wb_bench bench)
{
    const wb_delivery delivery = wb_reports_delivery(reports, bench);
    const wb_label lost = wb_format_count(delivery.sent - delivery.received);
    const wb_label sent = wb_format_count(delivery.sent);
    const char *trouble = wb_json_text(reports->initiator, "trouble");
    const uint64_t drops = counter_sum(reports, "kernel_drops");
    const double buffer_bytes = wb_json_number(
        json_object_get(receiver_of(reports, bench), "settings"), "receive_buffer_bytes");
    wb_error reason;
    if (sum_of_ends(reports, "corrupt") > 0) {
        wb_error_set(&reason, "%s of %s messages arrived damaged",
                     wb_format_count((uint64_t)sum_of_ends(reports, "corrupt")).text, sent.text);
    } else if (counter_sum(reports, "bad_frames") > 0) {
        wb_error_set(&reason, "%s of %s messages were lost, and %s frames arrived damaged",
                     lost.text, sent.text,
                     wb_format_count(counter_sum(reports, "bad_frames")).text);
    } else if (drops > 0 && buffer_bytes > 0) {
        wb_error_set(&reason,
                     "%s of %s messages were lost, and the kernel dropped %s datagrams at the "
                     "receiver; its buffer is %s. Use a smaller --window, or a larger buffer "
                     "(`sudo wirebench tune on` raises the limit, net.core.rmem_max)",
                     lost.text, sent.text, wb_format_count(drops).text,
                     wb_format_bytes(buffer_bytes).text);
    } else if (trouble[0] != '\0') {
        wb_error_set(&reason, "%s; %s of %s messages were lost", trouble, lost.text, sent.text);
    } else if (delivery.received < delivery.sent) {
        wb_error_set(&reason, "%s of %s messages were lost", lost.text, sent.text);
    } else {
        wb_error_set(&reason, "%s messages were sent, but another number arrived", sent.text);
    }
    return reason;
}

static wb_status rescale(wb_histogram *histogram, double factor, wb_error *error)
{
    wb_histogram *scaled = calloc(1, sizeof *scaled);
    if (scaled == NULL) {
        return wb_fail_memory(error);
    }
    for (size_t bucket = 0; bucket < WB_HISTOGRAM_BUCKETS; bucket++) {
        const double ns = (double)wb_histogram_bucket_lowest(bucket) * factor;
        scaled->counts[wb_histogram_bucket(llround(ns))] += histogram->counts[bucket];
    }
    memcpy(histogram->counts, scaled->counts, sizeof scaled->counts);
    free(scaled);
    return WB_OK;
}

wb_status wb_reports_samples(const wb_reports *reports, const char *key, uint32_t timed_batch,
                             wb_histogram *histogram, wb_error *error)
{
    wb_histogram_clear(histogram);
    const json_t *end =
        json_object_get(reports->initiator, key) != NULL ? reports->initiator : reports->responder;
    const char *text = wb_json_text(end, key);
    if (text[0] == '\0') {
        return WB_OK;
    }
    WB_TRY(wb_histogram_decode(text, strlen(text), histogram, error));
    /* A small --count can leave one round a message more, and so a longer batch, than another. */
    const uint64_t own_batch = WB_MAX(wb_json_count(end, "timed_batch"), 1);
    return own_batch == timed_batch
               ? WB_OK
               : rescale(histogram, (double)timed_batch / (double)own_batch, error);
}
