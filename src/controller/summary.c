/* Sums up a point's rounds, as wb_measurement_summarise(). */
#include "controller/caveats.h"
#include "controller/topic.h"
#include "controller/trips.h"
#include "stats/robust.h"

#define CONFIDENCE 0.95
#define SHORTFALL 0.99
/* Within this share of its floor, a figure and the floor differ only by noise. */
#define BEATS_FLOOR 0.9

/* Over the rounds for which `figure` is not 0. */
static wb_estimate estimate(const wb_point *point, double (*figure)(const wb_round *round))
{
    double values[WB_MAX_ROUNDS];
    size_t count = 0;
    for (size_t at = 0; at < WB_MIN(point->round_count, WB_MAX_ROUNDS); at++) {
        values[count] = figure(&point->rounds[at]);
        count += values[count] > 0;
    }
    return wb_estimate_median(values, count, CONFIDENCE);
}

static double p50_of(const wb_round *round)
{
    return round->own.p50_ns;
}

static double rate_of(const wb_round *round)
{
    return round->own.messages_per_sec;
}

static double floor_rate_of(const wb_round *round)
{
    return round->floor.messages_per_sec;
}

static double length_of(const wb_round *round)
{
    return (double)round->elapsed_ns;
}

static double floor_ratio_of(const wb_round *round)
{
    const wb_cost cost = wb_round_cost(round);
    return cost.floor_ns > 0 ? cost.ns / cost.floor_ns : 0;
}

static void add_throughput(wb_point *point)
{
    const wb_estimate rate = estimate(point, rate_of);
    point->messages_per_sec = rate.median;
    point->bytes_per_sec = rate.median * (double)point->spec.payload_bytes;
    point->low_messages_per_sec = rate.low;
    point->high_messages_per_sec = rate.high;
    point->interval_confidence = rate.confidence;
    point->floor.messages_per_sec = estimate(point, floor_rate_of).median;
    if (point->floor.messages_per_sec > 0 && point->spec.rate_hz == 0) {
        point->floor.p50_ns = 1e9 / point->floor.messages_per_sec;
    }
}

static void add_latency(const wb_measurement *self, wb_pool *pool, wb_histogram *samples,
                        wb_point *point)
{
    const double batch = point->timed_batch;
    wb_mixture_histogram(self->own.latency, samples);
    point->latency = wb_latency_of(pool, samples, point->timed_batch,
                                   wb_mixture_effective_samples(self->own.latency));
    const wb_estimate rounds = estimate(point, p50_of);
    point->p50_low_ns = WB_MIN(rounds.low, point->latency.percentile_ns[WB_P50]);
    point->p50_high_ns = WB_MAX(rounds.high, point->latency.percentile_ns[WB_P50]);
    point->interval_confidence = rounds.confidence;
    if (self->floor.latency != NULL) {
        wb_mixture_histogram(self->floor.latency, samples);
        point->floor.p50_ns = (double)wb_histogram_percentile(samples, 50) / batch;
        point->floor.p99_ns = (double)wb_histogram_percentile(samples, 99) / batch;
        point->floor.p999_ns = (double)wb_histogram_percentile(samples, 99.9) / batch;
    }
}

static double achieved_hz(const wb_sums *sums, double rate_hz)
{
    const double scheduled_ns = (double)sums->sent * 1e9 / rate_hz;
    return (double)sums->sent * 1e9 / WB_MAX(sums->pacing_ns, scheduled_ns + sums->backlog_ns);
}

static void add_pacing(const wb_measurement *self, wb_histogram *samples, wb_point *point)
{
    const double rate_hz = point->spec.rate_hz;
    point->achieved_hz = achieved_hz(&self->own, rate_hz);
    point->rate_shortfall = point->achieved_hz < SHORTFALL * rate_hz;
    point->floor_shortfall =
        self->floor.sent > 0 && achieved_hz(&self->floor, rate_hz) < SHORTFALL * rate_hz;
    if (self->lateness != NULL) {
        wb_mixture_histogram(self->lateness, samples);
        point->lateness_p50_ns = wb_histogram_percentile(samples, 50);
        point->lateness_p99_ns = wb_histogram_percentile(samples, 99);
        point->lateness_max_ns = wb_histogram_max(samples);
    }
}

static double percent_of(wb_cpu_sum cpu)
{
    return cpu.span_ns > 0 ? 100 * cpu.ns / cpu.span_ns : 0;
}

static void add_resources(const wb_measurement *self, wb_point *point)
{
    point->cpu_percent = percent_of(self->cpu[0]) + percent_of(self->cpu[1]);
    if (point->cpu_percent > 0) {
        point->cpu_ns_per_message = (self->cpu[0].ns + self->cpu[1].ns) / (double)point->received;
    }
    point->service_cpu_percent = percent_of(self->service_cpu);
    point->cpu_throttled_ns =
        WB_MAX(self->cpu_wait[0].throttled_ns, self->cpu_wait[1].throttled_ns);
}

/* A library may send many messages with one call, where the floor makes a call for each. A floor
 * that fell behind is no bound either. */
static void add_floor_ratio(const wb_measurement *self, wb_point *point)
{
    const double ratio = estimate(point, floor_ratio_of).median;
    const bool may_batch = (point->plugin[0] != '\0' || point->spec.batch > 1) &&
                           self->bench->pattern != WB_PATTERN_RTT && point->spec.rate_hz == 0;
    /* The floor makes plain calls, and waits in the plain way. */
    const bool other_calls = wb_fields_find(&point->found, "io") != NULL ||
                             wb_fields_find(&point->found, "busy_poll_us") != NULL;
    point->floor_beaten = (may_batch || other_calls) && ratio > 0 && ratio < BEATS_FLOOR;
    point->floor_ratio = point->floor_beaten || point->floor_shortfall ? 0 : ratio;
}

/* A sweep gives a point more rounds than were planned, each of the planned length. */
static void count_extra_rounds(wb_point *point)
{
    wb_spec *spec = &point->spec;
    if (spec->rounds > 0 && point->round_count > spec->rounds) {
        spec->count = spec->count > 0 ? point->sent : 0;
        spec->duration_ns = spec->duration_ns / spec->rounds * (int64_t)point->round_count;
        spec->rounds = (uint32_t)point->round_count;
    }
}

static void add_figures(const wb_measurement *self, wb_pool *pool, wb_histogram *samples,
                        wb_point *point)
{
    if (self->bench->counts_throughput) {
        add_throughput(point);
    }
    if (self->own.latency != NULL) {
        add_latency(self, pool, samples, point);
    } else {
        point->timed_batch = 0;
    }
    point->round_ns = estimate(point, length_of).median;
    add_floor_ratio(self, point);
    add_resources(self, point);
    wb_trips_summarise(self->trips, pool, point);
    count_extra_rounds(point);
    if (self->topic != NULL) {
        wb_topic_summarise(self, pool, point);
    }
    if (self->bench->summarise != NULL) {
        self->bench->summarise(pool, point);
    }
}

/* An unpaced publisher owes no message, so one that is held up for whole rounds shows no loss. */
static bool published_nothing(const wb_measurement *self)
{
    const wb_point *point = &self->point;
    return self->topic != NULL && point->spec.rate_hz == 0 && point->published == 0 &&
           !point->interrupted && !wb_warnings_have(&point->warnings, "node_failed");
}

static void decide_status(const wb_measurement *self, wb_point *point)
{
    if (point->round_count == 0) {
        point->status = WB_POINT_FAILED;
        point->reason = "it was not measured";
    } else if (published_nothing(self)) {
        point->status = WB_POINT_INVALID;
        point->reason = "each round ended before a message was published; raise --duration";
    } else {
        point->status = WB_POINT_OK;
    }
}

wb_point wb_measurement_summarise(const wb_measurement *self, wb_pool *pool)
{
    wb_point point = self->point;
    point.lost = point.sent - point.received;
    point.warnings = (wb_warnings){.pool = pool};
    wb_warnings_add_all(&point.warnings, &self->point.warnings);
    wb_pool *scratch = wb_pool_new();
    wb_histogram *samples = wb_pool_alloc(scratch, 1, sizeof *samples);
    if (self->own.pacing_ns > 0 && point.spec.rate_hz > 0) {
        add_pacing(self, samples, &point);
    }
    if (wb_measurement_is_open(self)) {
        decide_status(self, &point);
    }
    if (wb_point_is_ok(&point)) {
        add_figures(self, pool, samples, &point);
    } else {
        point.timed = point.floor_words = "";
        point.clock_error_ns = point.interpreter_ns = 0;
        point.round_count = point.timed_batch = 0;
        point.peak_rss_bytes = point.service_peak_rss_bytes = 0;
    }
    wb_pool_free(scratch);
    wb_caveats_add(self, &point);
    return point;
}
