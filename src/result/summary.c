/* Sums up a point's rounds, as wb_point_describe(). */
#include "base/payload.h"
#include "result/gathered.h"
#include "result/latency.h"
#include "stats/robust.h"

#define CONFIDENCE 0.95
#define SHORTFALL 0.99
/* A delay of up to this many periods is jitter, and not a queue. */
#define JITTER_PERIODS 4

/* Over the rounds that have `key`. */
static wb_estimate estimate(const wb_point *point, const char *key)
{
    double values[WB_MAX_ROUNDS];
    size_t count = 0;
    for (size_t at = 0; at < WB_MIN(json_array_size(point->rounds), WB_MAX_ROUNDS); at++) {
        values[count] = wb_json_number(json_array_get(point->rounds, at), key);
        count += values[count] > 0;
    }
    return wb_estimate_median(values, count, CONFIDENCE);
}

static void describe_floor_ratio(const wb_point *point, json_t *out)
{
    double ratios[WB_MAX_ROUNDS];
    size_t count = 0;
    for (size_t at = 0; at < WB_MIN(json_array_size(point->rounds), WB_MAX_ROUNDS); at++) {
        const wb_cost cost = wb_cost_of(json_array_get(point->rounds, at));
        if (cost.floor_ns > 0) {
            ratios[count++] = cost.ns / cost.floor_ns;
        }
    }
    if (count > 0) {
        wb_json_set_figure(out, "floor_ratio",
                           wb_estimate_median(ratios, count, CONFIDENCE).median);
    }
}

static void describe_throughput(const wb_point *point, json_t *out)
{
    const wb_estimate rate = estimate(point, "messages_per_sec");
    const double floor = estimate(point, "floor_messages_per_sec").median;
    wb_json_set_figure(out, "messages_per_sec", rate.median);
    wb_json_set_figure(out, "bytes_per_sec",
                       wb_json_number(out, "messages_per_sec") * (double)point->spec.payload_bytes);
    wb_json_set_figure(out, "low_messages_per_sec", rate.low);
    wb_json_set_figure(out, "high_messages_per_sec", rate.high);
    wb_json_set_figure(out, "interval_confidence", rate.confidence);
    if (floor > 0) {
        wb_json_set_figure(out, "floor_messages_per_sec", floor);
    }
    if (floor > 0 && point->spec.rate_hz == 0) {
        wb_json_set_figure(out, "floor_p50_ns", 1e9 / floor);
    }
}

static void describe_latency(const wb_point *point, json_t *out)
{
    wb_latency_describe(out, point->latency, point->timed_batch);
    const double p50_ns = wb_json_number(out, "p50_ns");
    const wb_estimate rounds = estimate(point, "p50_ns");
    /* Fast rounds hold more samples, so the median of all may lie outside that of the rounds. */
    wb_json_set_figure(out, "p50_low_ns", WB_MIN(rounds.low, p50_ns));
    wb_json_set_figure(out, "p50_high_ns", WB_MAX(rounds.high, p50_ns));
    wb_json_set_figure(out, "interval_confidence", rounds.confidence);
    wb_json_set_count(out, "timed_batch", point->timed_batch);
    if (point->floor_latency != NULL) {
        const wb_histogram *floor = point->floor_latency;
        const double batch = point->timed_batch;
        wb_json_set_figure(out, "floor_p50_ns", (double)wb_histogram_percentile(floor, 50) / batch);
        wb_json_set_figure(out, "floor_p99_ns", (double)wb_histogram_percentile(floor, 99) / batch);
        wb_json_set_figure(out, "floor_p999_ns",
                           (double)wb_histogram_percentile(floor, 99.9) / batch);
    }
}

/* How far deliveries fell behind the schedule, in all rounds. Buffers can take a whole round of a
 * rate that the far end does not hold, so that every message leaves on time. Such a queue grows
 * steadily, to twice its median, and that tells it from a stall near the end of a round. */
static double backlog_ns(const wb_point *point)
{
    const double period_ns = 1e9 / point->spec.rate_hz;
    const double least_ns = point->latency != NULL ? (double)wb_histogram_min(point->latency) : 0;
    double sum_ns = 0;
    size_t at;
    const json_t *round;
    json_array_foreach (point->rounds, at, round) {
        const double overrun_ns =
            wb_json_number(round, "elapsed_ns") - wb_json_number(round, "sent") * period_ns;
        const double queue_ns =
            WB_MIN(overrun_ns - least_ns, 2 * (wb_json_number(round, "p50_ns") - least_ns));
        sum_ns += queue_ns > JITTER_PERIODS * period_ns ? queue_ns : 0;
    }
    return sum_ns;
}

static void describe_pacing(const wb_point *point, json_t *out)
{
    const double scheduled_ns = (double)point->sent * 1e9 / point->spec.rate_hz;
    const double span_ns = WB_MAX(point->pacing_ns, scheduled_ns + backlog_ns(point));
    const double achieved_hz = (double)point->sent * 1e9 / span_ns;
    wb_json_set_figure(out, "achieved_hz", achieved_hz);
    wb_json_set_bool(out, "rate_shortfall", achieved_hz < SHORTFALL * point->spec.rate_hz);
    if (point->lateness != NULL) {
        wb_json_set_count(out, "lateness_p50_ns",
                          (uint64_t)wb_histogram_percentile(point->lateness, 50));
        wb_json_set_count(out, "lateness_p99_ns",
                          (uint64_t)wb_histogram_percentile(point->lateness, 99));
        wb_json_set_count(out, "lateness_max_ns", (uint64_t)wb_histogram_max(point->lateness));
    }
}

static void describe_resources(const wb_point *point, json_t *out)
{
    double busy_cpus = 0;
    for (int role = 0; role < 2; role++) {
        busy_cpus +=
            point->cpu_span_ns[role] > 0 ? point->cpu_ns[role] / point->cpu_span_ns[role] : 0;
    }
    if (busy_cpus > 0) {
        wb_json_set_figure(out, "cpu_ns_per_message",
                           (point->cpu_ns[0] + point->cpu_ns[1]) / (double)point->received);
        wb_json_set_figure(out, "cpu_percent", 100 * busy_cpus);
    }
    wb_json_set_count(out, "peak_rss_bytes", point->peak_rss_bytes);
}

/* The worker reports the count as a setting, but it is a figure of the point. */
static void describe_fragments(json_t *out, json_t *settings)
{
    const uint64_t fragments = WB_MAX(wb_json_count(settings, "fragments"), 1);
    json_object_del(settings, "fragments");
    wb_json_set_count(out, "fragments", fragments);
    wb_json_set_figure(out, "ns_per_fragment", wb_json_number(out, "p50_ns") / (double)fragments);
}

static void describe_figures(const wb_point *point, json_t *out, json_t *settings)
{
    if (point->spec.bench == WB_BENCH_STREAM) {
        describe_throughput(point, out);
    }
    if (point->latency != NULL) {
        describe_latency(point, out);
    }
    if (point->spec.bench == WB_BENCH_FRAGMENTED) {
        describe_fragments(out, settings);
    }
    wb_json_set_figure(out, "round_ns", estimate(point, "elapsed_ns").median);
    describe_floor_ratio(point, out);
    describe_resources(point, out);
    json_object_set_new(out, "rounds", json_deep_copy(point->rounds));
}

json_t *wb_point_describe(const wb_point *point)
{
    json_t *out = json_deep_copy(point->base);
    /* Taken out and put back, so that the figures come first. */
    json_t *settings = json_incref(json_object_get(out, "settings"));
    json_t *counters = json_incref(json_object_get(out, "counters"));
    json_object_del(out, "settings");
    json_object_del(out, "counters");

    const bool ok = point->status == NULL && json_array_size(point->rounds) > 0;
    wb_json_set_text(out, "status", ok ? "ok" : point->status != NULL ? point->status : "failed");
    if (!ok) {
        wb_json_set_text(out, "reason",
                         point->status != NULL ? point->reason.text : "it was not measured");
        json_object_del(out, "timed");
        json_object_del(out, "floor");
    }
    if (!wb_point_is(out, "skipped")) {
        wb_json_set_count(out, "sent", point->sent);
        wb_json_set_count(out, "received", point->received);
        wb_json_set_count(out, "lost", point->sent - point->received);
    }
    if (point->pacing_ns > 0 && point->spec.rate_hz > 0) {
        describe_pacing(point, out);
    }
    if (ok) {
        describe_figures(point, out, settings);
    }
    json_object_set_new(out, "settings", settings);
    json_object_set_new(out, "counters", counters);
    return out;
}
