#include "controller/sweep.h"

#include "judge/rate_search.h"

#include <math.h>
#include <string.h>

/* Saturation is what the paced loop delivers when every message is overdue. */
#define UNREACHABLE_HZ 1e9
#define PROBE_NS (30 * WB_MS)
/* A curve's search ends this long after its start, or after half as long again as its first rates
 * took, if that is later. */
#define CURVE_NS (28 * WB_SECOND)
#define QUICK_CURVE_NS (10 * WB_SECOND)

enum { PROBE_ROUNDS = 3, CEILING_ROUNDS = 7, MOST_RATES = WB_MAX_SELECTED };

static const double shares_of_saturation[] = {0.001, 0.01, 0.1, 0.25, 0.5, 0.7, 0.85, 1};
/* Below this, a curve's lowest rates would take longer than all the others. */
#define LOWEST_CHOSEN_HZ 20

typedef struct sweeper {
    const wb_sweep *sweep;
    wb_spec given; /* the user's rounds, budget and window */
    wb_limit limit;
    wb_progress *progress;
    wb_plan *plan;
    wb_error *error;

    /* Of the curve in hand: */
    size_t first; /* of its points in the plan */
    wb_spec spec;
    int64_t started_at;
    wb_rate items[MOST_RATES];
    wb_rates rates;
} sweeper;

typedef struct reading {
    wb_rate rate;
    /* Until the last message has arrived, since buffers take messages faster than the far end. */
    double delivered_hz;
    double fastest_round_hz;
} reading;

static double figure_at(const wb_figures *figures, size_t percentile)
{
    return percentile == WB_P999  ? figures->p999_ns
           : percentile == WB_P99 ? figures->p99_ns
                                  : figures->p50_ns;
}

static reading read_point(const sweeper *self, const wb_measurement *measurement)
{
    const size_t percentile = self->sweep->percentile;
    wb_pool *pool = wb_pool_new();
    const wb_point point = wb_measurement_summarise(measurement, pool);
    reading found = {.rate = {.hz = point.spec.rate_hz,
                              .closed = !wb_measurement_is_open(measurement),
                              .samples = point.received,
                              .lost = point.lost,
                              .ns = point.latency.percentile_ns[percentile],
                              .floor_ns = figure_at(&point.floor, percentile),
                              .min_ns = point.latency.min_ns,
                              .shortfall = point.rate_shortfall,
                              .floor_shortfall = point.floor_shortfall,
                              .starved = wb_point_was_starved(&point),
                              .planned_rounds = measurement->point.spec.rounds}};
    double elapsed_ns = 0;
    for (const wb_round *each = point.rounds; each < point.rounds + point.round_count; each++) {
        const wb_rate_round round = {.ns = figure_at(&each->own, percentile),
                                     .floor_ns = figure_at(&each->floor, percentile),
                                     .p50_ns = each->own.p50_ns,
                                     .sent = each->sent,
                                     .elapsed_ns = (double)each->elapsed_ns};
        wb_rate_count_round(&found.rate, self->limit, round);
        elapsed_ns += round.elapsed_ns;
        /* In a probe all are due at once, so half have arrived by the median latency. That leaves
         * out the wait for stragglers. */
        const double span_ns = fmin(round.elapsed_ns, 2 * (round.p50_ns - found.rate.min_ns));
        const double hz = (double)round.sent * 1e9 / (span_ns > 0 ? span_ns : round.elapsed_ns);
        found.fastest_round_hz = fmax(found.fastest_round_hz, hz);
    }
    found.delivered_hz = (double)found.rate.samples * 1e9 / fmax(elapsed_ns, 1);
    wb_pool_free(pool);
    return found;
}

static void read_rates(sweeper *self)
{
    self->rates.count = self->plan->count - self->first;
    for (size_t at = 0; at < self->rates.count; at++) {
        self->items[at] = read_point(self, self->plan->items[self->first + at]).rate;
    }
}

static bool has_budget(const wb_spec *given)
{
    return given->count > 0 || given->duration_ns > 0;
}

static int64_t curve_ns(const wb_spec *given)
{
    return given->quick ? QUICK_CURVE_NS : CURVE_NS;
}

/* Where --rounds forbids more rounds, longer ones must give the samples that the limit needs. */
static wb_status append_point(sweeper *self, double hz)
{
    const wb_sweep *sweep = self->sweep;
    wb_plan *plan = self->plan;
    wb_spec spec = self->spec;
    spec.rate_hz = hz;
    WB_TRY(wb_plan_add(plan, spec, self->error));
    if (sweep->under_ns == 0 || self->given.rounds == 0 || has_budget(&self->given)) {
        return WB_OK;
    }
    spec.duration_ns =
        llround((double)wb_percentile_samples_needed(self->limit.percent) * 1e9 / hz);
    const size_t rates = sweep->rate_count > 0 ? sweep->rate_count : WB_COUNT(shares_of_saturation);
    const int64_t share_ns = curve_ns(&self->given) / (int64_t)rates / 2; /* the floor takes half */
    if (spec.duration_ns <= plan->items[plan->count - 1]->point.spec.duration_ns ||
        spec.duration_ns > share_ns) {
        return WB_OK;
    }
    wb_measurement_free(plan->items[--plan->count]);
    return wb_plan_add(plan, spec, self->error);
}

/* Finds the curve's point at that rate, or adds it in its place. */
static wb_status point_at(sweeper *self, double hz, wb_measurement **point)
{
    wb_plan *plan = self->plan;
    size_t at = self->first;
    while (at < plan->count && plan->items[at]->point.spec.rate_hz < hz) {
        at++;
    }
    if (at == plan->count || plan->items[at]->point.spec.rate_hz != hz) {
        WB_TRY(append_point(self, hz));
        wb_measurement *added = plan->items[plan->count - 1];
        memmove(&plan->items[at + 1], &plan->items[at],
                (plan->count - 1 - at) * sizeof(wb_measurement *));
        plan->items[at] = added;
    }
    *point = plan->items[at];
    return WB_OK;
}

static wb_status add_first_rates(sweeper *self, double saturation_hz)
{
    const wb_sweep *sweep = self->sweep;
    wb_measurement *point;
    for (size_t at = 0; at < sweep->rate_count; at++) {
        WB_TRY(point_at(self, sweep->rates[at], &point));
    }
    const double lowest_hz = fmin(LOWEST_CHOSEN_HZ, saturation_hz / 4);
    for (size_t at = 0; sweep->rate_count == 0 && at < WB_COUNT(shares_of_saturation); at++) {
        const double hz = fmax(saturation_hz * shares_of_saturation[at], lowest_hz);
        WB_TRY(point_at(self, wb_rate_rounded(hz, round), &point));
    }
    return WB_OK;
}

/* `first_ns` is how long the rounds took that the curve has so far. */
static wb_status search(sweeper *self, int64_t first_ns)
{
    const wb_spec *given = &self->given;
    const int64_t began_at = wb_now_ns();
    const int64_t ends_at = WB_MAX(self->started_at + curve_ns(given), began_at + first_ns / 2);
    read_rates(self);
    size_t rounds = 0;
    for (size_t at = 0; at < self->rates.count; at++) {
        rounds += self->items[at].rounds;
    }
    for (size_t done = 0, count = 1; count > 0; done += count) {
        const int64_t now = wb_now_ns();
        const int64_t round_ns = (first_ns + now - began_at) / (int64_t)WB_MAX(rounds + done, 1);
        const wb_rate_search allowed = {
            .may_add_rates =
                self->sweep->rate_count == 0 && self->rates.count + WB_SEARCH_PICKS <= MOST_RATES,
            .may_overload = given->window != WB_WINDOW_OFF,
            .may_add_rounds = given->rounds == 0,
            .may_add_samples = given->rounds == 0 && !has_budget(given),
            .rounds_left = (size_t)(WB_MAX(ends_at - now, 0) / WB_MAX(round_ns, 1))};
        double picks_hz[WB_SEARCH_PICKS];
        count = wb_rate_search_next(&self->rates, allowed, picks_hz);
        for (size_t at = 0; at < count; at++) {
            wb_measurement *point;
            WB_TRY(point_at(self, picks_hz[at], &point));
            self->progress(done, done + allowed.rounds_left, point->point.id);
            if (wb_measurement_is_open(point)) {
                WB_TRY(wb_session_measure(self->plan->session, point, self->error));
            }
        }
        read_rates(self);
    }
    return WB_OK;
}

/* The first probe may have met a slow phase of the host, so an upper end takes more rounds. */
static wb_status measure_ceiling(sweeper *self, wb_measurement *probe)
{
    const uint32_t given = self->given.rounds;
    const size_t rounds = given > 0 ? WB_MIN(given, CEILING_ROUNDS) : CEILING_ROUNDS;
    while (wb_measurement_is_open(probe) && probe->point.round_count < rounds) {
        WB_TRY(wb_session_measure(self->plan->session, probe, self->error));
    }
    const reading probed = read_point(self, probe);
    if (!probed.rate.closed && !probed.rate.starved) {
        self->rates.ceiling_hz = wb_rate_rounded(probed.fastest_round_hz, ceil);
    }
    return WB_OK;
}

static void write_answer(const sweeper *self, wb_curve *curve)
{
    wb_pool *pool = self->plan->pool;
    const wb_limit_answer answer = wb_rates_answer(&self->rates);
    curve->limit = wb_pool_alloc(pool, 1, sizeof *curve->limit);
    curve->limit->percentile = wb_percentiles[self->sweep->percentile].key;
    curve->limit->under_ns = self->limit.under_ns;
    curve->verdict =
        wb_pool_text(pool, "%s", wb_format_choice(WB_LIMIT_VERDICT_NAMES, answer.verdict).text);
    curve->reason = wb_pool_text(pool, "%s", answer.reason.text);
    curve->limited_by = answer.host_limited                       ? "host"
                        : answer.verdict != WB_LIMIT_INCONCLUSIVE ? "transport"
                                                                  : "";
    curve->highest_hz = curve->highest_low_hz = answer.low_hz;
    curve->highest_high_hz = answer.high_hz;
    curve->samples_needed = answer.samples_needed;
}

static wb_status measure_rates(sweeper *self, wb_measurement *probe, wb_curve *curve)
{
    WB_TRY(add_first_rates(self, curve->saturation_hz));
    const int64_t began_at = wb_now_ns();
    WB_TRY(wb_run_plan(self->plan, self->progress, self->error));
    if (self->limit.under_ns == 0) {
        return WB_OK;
    }
    self->rates = (wb_rates){
        .limit = self->limit, .items = self->items, .saturation_hz = curve->saturation_hz};
    WB_TRY(search(self, wb_now_ns() - began_at));
    if (wb_rates_upper_end(&self->rates) == NULL) {
        WB_TRY(measure_ceiling(self, probe));
    }
    write_answer(self, curve);
    return WB_OK;
}

static wb_status measure_curve(sweeper *self, wb_measurement *probe, wb_document *document)
{
    wb_plan *plan = self->plan;
    self->started_at = wb_now_ns();
    self->first = plan->count;
    self->spec = probe->point.spec;
    self->spec.rate_hz = 0;
    self->spec.timeline_ns = self->given.timeline_ns;
    self->spec.window = self->given.window;
    self->spec.rounds = self->given.rounds;
    self->spec.count = self->given.count;
    self->spec.duration_ns = self->given.duration_ns;
    wb_measurement_forgo_floor(probe, "it only finds the saturation rate", false);
    WB_TRY(wb_run_plan(&(wb_plan){.session = plan->session, .items = &probe, .count = 1},
                       self->progress, self->error));

    const char *id = wb_pool_text(plan->pool, "%s", wb_spec_id(&self->spec).text);
    if (wb_measurement_is_open(probe)) {
        wb_curve *curve = &document->sweeps[document->sweep_count++];
        *curve = (wb_curve){.id = id, .verdict = "", .reason = "", .limited_by = ""};
        curve->saturation_hz = wb_rate_rounded(read_point(self, probe).delivered_hz, floor);
        const wb_status status = measure_rates(self, probe, curve);
        /* The probe is not among the results, so its own warnings are never shown. */
        if (read_point(self, probe).rate.starved) {
            wb_warn(&plan->warnings, "saturation_uncertain",
                    "%s may saturate at a higher rate: the CPUs were throttled or busy with other "
                    "work while that was measured",
                    id);
        }
        return status;
    }
    /* A curve whose probe did not work is one point that says why. */
    if (self->limit.under_ns > 0) {
        wb_warn(&plan->warnings, "ignored", "the limit was not tested on %s, which has no figures",
                id);
    }
    WB_TRY(wb_plan_add(plan, self->spec, self->error));
    wb_measurement_close(plan->items[self->first], probe->point.status, probe->point.reason);
    return WB_OK;
}

wb_status wb_sweep_run(wb_plan *plan, const wb_selection *selection, const wb_sweep *sweep,
                       wb_progress *progress, wb_document *document, wb_error *error)
{
    sweeper self = {.sweep = sweep,
                    .given = wb_selection_first(selection),
                    .limit = {wb_percentiles[sweep->percentile].percent, sweep->under_ns},
                    .progress = progress,
                    .plan = plan,
                    .error = error};
    wb_selection probing = *selection;
    wb_selection_set(&probing, WB_SETTING_rate_hz, (wb_value){.number = UNREACHABLE_HZ});
    wb_selection_set(&probing, WB_SETTING_rounds, (wb_value){.number = PROBE_ROUNDS});
    wb_selection_set(&probing, WB_SETTING_duration_ns, (wb_value){.number = PROBE_NS});
    probing.values[WB_SETTING_count].count = 0;
    probing.values[WB_SETTING_timeline_ns].count = 0;
    /* Without a window an unreachable rate is sure to lose messages. */
    if (self.given.window == WB_WINDOW_OFF) {
        probing.values[WB_SETTING_window].count = 0;
    }
    wb_plan probes = {.pool = plan->pool, .session = plan->session};
    wb_status status = wb_plan_select(&probes, &probing, error);
    wb_warnings_add_all(&plan->warnings, &probes.warnings);
    document->sweeps = wb_pool_alloc(plan->pool, probes.count, sizeof(wb_curve));
    for (size_t at = 0; status == WB_OK && at < probes.count; at++) {
        status = measure_curve(&self, probes.items[at], document);
    }
    wb_plan_free(&probes);
    return status;
}
