#include "runner/sweep.h"

#include "base/clock.h"
#include "result/rate_search.h"
#include "stats/histogram.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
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
    wb_session *session;
    const wb_sweep *sweep;
    const wb_progress *progress;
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
    const char *status;
    wb_error reason;
} reading;

static reading read_point(const wb_sweep *sweep, const wb_point *point)
{
    const char *key = sweep->limit_key != NULL ? sweep->limit_key : "p50_ns";
    char floor_key[32];
    snprintf(floor_key, sizeof floor_key, "floor_%s", key);
    json_t *figures = wb_point_describe(point);
    reading found = {.rate = {.hz = wb_point_spec(point)->rate_hz,
                              .closed = !wb_point_is_open(point),
                              .samples = wb_json_count(figures, "received"),
                              .lost = wb_json_count(figures, "lost"),
                              .ns = wb_json_number(figures, key),
                              .floor_ns = wb_json_number(figures, floor_key),
                              .min_ns = wb_json_number(figures, "min_ns"),
                              .shortfall = wb_json_bool(figures, "rate_shortfall"),
                              .floor_shortfall = wb_json_bool(figures, "floor_shortfall"),
                              .planned_rounds = wb_point_spec(point)->rounds},
                     .status = wb_point_is(figures, "skipped")   ? "skipped"
                               : wb_point_is(figures, "invalid") ? "invalid"
                                                                 : "failed"};
    wb_error_set(&found.reason, "%s", wb_json_text(figures, "reason"));
    size_t at;
    const json_t *each;
    json_array_foreach (json_object_get(figures, "warnings"), at, each) {
        const char *kind = wb_json_text(each, "kind");
        found.rate.starved |=
            strcmp(kind, "cpu_throttled") == 0 || strcmp(kind, "cpu_contended") == 0;
    }
    double elapsed_ns = 0;
    json_array_foreach (json_object_get(figures, "rounds"), at, each) {
        const wb_rate_round round = {.ns = wb_json_number(each, key),
                                     .floor_ns = wb_json_number(each, floor_key),
                                     .p50_ns = wb_json_number(each, "p50_ns"),
                                     .sent = wb_json_count(each, "sent"),
                                     .elapsed_ns = wb_json_number(each, "elapsed_ns")};
        wb_rate_count_round(&found.rate, sweep->limit, round);
        elapsed_ns += round.elapsed_ns;
        /* In a probe all are due at once, so half have arrived by the median latency. That leaves
         * out the wait for stragglers. */
        const double span_ns = fmin(round.elapsed_ns, 2 * (round.p50_ns - found.rate.min_ns));
        const double hz = (double)round.sent * 1e9 / (span_ns > 0 ? span_ns : round.elapsed_ns);
        found.fastest_round_hz = fmax(found.fastest_round_hz, hz);
    }
    found.delivered_hz = (double)found.rate.samples * 1e9 / fmax(elapsed_ns, 1);
    json_decref(figures);
    return found;
}

static void read_rates(sweeper *self)
{
    self->rates.count = self->plan->count - self->first;
    for (size_t at = 0; at < self->rates.count; at++) {
        self->items[at] = read_point(self->sweep, self->plan->points[self->first + at]).rate;
    }
}

static bool has_budget(const wb_selection *selection)
{
    return selection->count > 0 || selection->duration_ns > 0;
}

static int64_t curve_ns(const wb_selection *selection)
{
    return selection->quick ? QUICK_CURVE_NS : CURVE_NS;
}

/* Where --rounds forbids more rounds, longer ones must give the samples that the limit needs. */
static wb_status append_point(sweeper *self, double hz)
{
    const wb_sweep *sweep = self->sweep;
    const wb_selection *selection = &sweep->selection;
    wb_plan *plan = self->plan;
    wb_spec spec = self->spec;
    spec.rate_hz = hz;
    WB_TRY(wb_plan_add(plan, self->session, spec, selection->quick, self->error));
    if (sweep->limit_key == NULL || selection->rounds == 0 || has_budget(selection)) {
        return WB_OK;
    }
    spec.duration_ns =
        llround((double)wb_percentile_samples_needed(sweep->limit.percent) * 1e9 / hz);
    const size_t rates = sweep->rate_count > 0 ? sweep->rate_count : WB_COUNT(shares_of_saturation);
    const int64_t share_ns = curve_ns(selection) / (int64_t)rates / 2; /* the floor takes half */
    if (spec.duration_ns <= wb_point_spec(plan->points[plan->count - 1])->duration_ns ||
        spec.duration_ns > share_ns) {
        return WB_OK;
    }
    wb_point_free(plan->points[--plan->count]);
    return wb_plan_add(plan, self->session, spec, selection->quick, self->error);
}

/* Finds the curve's point at that rate, or adds it in its place. */
static wb_status point_at(sweeper *self, double hz, wb_point **point)
{
    wb_plan *plan = self->plan;
    size_t at = self->first;
    while (at < plan->count && wb_point_spec(plan->points[at])->rate_hz < hz) {
        at++;
    }
    if (at == plan->count || wb_point_spec(plan->points[at])->rate_hz != hz) {
        WB_TRY(append_point(self, hz));
        wb_point *added = plan->points[plan->count - 1];
        memmove(&plan->points[at + 1], &plan->points[at],
                (plan->count - 1 - at) * sizeof(wb_point *));
        plan->points[at] = added;
    }
    *point = plan->points[at];
    return WB_OK;
}

static wb_status add_first_rates(sweeper *self, double saturation_hz)
{
    const wb_sweep *sweep = self->sweep;
    wb_point *point;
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
    const wb_selection *selection = &self->sweep->selection;
    const int64_t began_at = wb_now_ns();
    const int64_t ends_at = WB_MAX(self->started_at + curve_ns(selection), began_at + first_ns / 2);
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
            .may_overload = selection->window != WB_WINDOW_OFF,
            .may_add_rounds = selection->rounds == 0,
            .may_add_samples = selection->rounds == 0 && !has_budget(selection),
            .rounds_left = (size_t)(WB_MAX(ends_at - now, 0) / WB_MAX(round_ns, 1))};
        double picks_hz[WB_SEARCH_PICKS];
        count = wb_rate_search_next(&self->rates, allowed, picks_hz);
        for (size_t at = 0; at < count; at++) {
            wb_point *point;
            WB_TRY(point_at(self, picks_hz[at], &point));
            if (self->progress != NULL && self->progress->report != NULL) {
                self->progress->report(self->progress->context, done, done + allowed.rounds_left,
                                       wb_spec_id(wb_point_spec(point)).text);
            }
            if (wb_point_is_open(point)) {
                WB_TRY(wb_session_measure(self->session, point, self->error));
            }
        }
        read_rates(self);
    }
    return WB_OK;
}

/* The first probe may have met a slow phase of the host, so an upper end takes more rounds. */
static wb_status measure_ceiling(sweeper *self, wb_point *probe)
{
    const uint32_t given = self->sweep->selection.rounds;
    const size_t rounds = given > 0 ? WB_MIN(given, CEILING_ROUNDS) : CEILING_ROUNDS;
    while (wb_point_is_open(probe) && wb_point_round_count(probe) < rounds) {
        WB_TRY(wb_session_measure(self->session, probe, self->error));
    }
    const reading probed = read_point(self->sweep, probe);
    if (!probed.rate.closed && !probed.rate.starved) {
        self->rates.ceiling_hz = wb_rate_rounded(probed.fastest_round_hz, ceil);
    }
    return WB_OK;
}

static wb_status measure_rates(sweeper *self, wb_point *probe, wb_curve *curve)
{
    WB_TRY(add_first_rates(self, curve->saturation_hz));
    const int64_t began_at = wb_now_ns();
    WB_TRY(wb_run_plan(self->session, self->plan, self->progress, self->error));
    if (self->sweep->limit_key == NULL) {
        return WB_OK;
    }
    self->rates = (wb_rates){
        .limit = self->sweep->limit, .items = self->items, .saturation_hz = curve->saturation_hz};
    WB_TRY(search(self, wb_now_ns() - began_at));
    if (wb_rates_upper_end(&self->rates) == NULL) {
        WB_TRY(measure_ceiling(self, probe));
    }
    curve->answer = wb_rates_answer(&self->rates);
    curve->answered = true;
    return WB_OK;
}

static wb_status measure_curve(sweeper *self, wb_point *probe, wb_curves *curves)
{
    const wb_selection *selection = &self->sweep->selection;
    self->started_at = wb_now_ns();
    self->first = self->plan->count;
    self->spec = *wb_point_spec(probe);
    self->spec.rate_hz = 0;
    self->spec.window = selection->window;
    self->spec.rounds = selection->rounds;
    self->spec.count = selection->count;
    self->spec.duration_ns = selection->duration_ns;
    wb_point_forgo_floor(probe, "it only finds the saturation rate");
    WB_TRY(wb_run_plan(self->session, &(wb_plan){&probe, 1}, self->progress, self->error));

    wb_curve *curve = &curves->items[curves->count++];
    curve->id = wb_spec_id(&self->spec);
    const reading probed = read_point(self->sweep, probe);
    if (!probed.rate.closed) {
        curve->saturation_hz = wb_rate_rounded(probed.delivered_hz, floor);
        return measure_rates(self, probe, curve);
    }
    /* A curve whose probe did not work is one point that says why. */
    WB_TRY(wb_plan_add(self->plan, self->session, self->spec, false, self->error));
    wb_point_close(self->plan->points[self->first], probed.status, "%s", probed.reason.text);
    return WB_OK;
}

wb_status wb_sweep_run(wb_session *session, const wb_sweep *sweep, const wb_progress *progress,
                       wb_plan *plan, wb_curves *curves, wb_error *error)
{
    wb_selection probing = sweep->selection;
    probing.rate_hz = UNREACHABLE_HZ;
    probing.rounds = PROBE_ROUNDS;
    probing.count = 0;
    probing.duration_ns = PROBE_NS;
    /* Without a window an unreachable rate is sure to lose messages. */
    probing.window = probing.window == WB_WINDOW_OFF ? 0 : probing.window;
    wb_plan probes = {0};
    sweeper self = {
        .session = session, .sweep = sweep, .progress = progress, .plan = plan, .error = error};
    wb_status status = wb_plan_select(&probes, session, &probing, error);
    curves->items = calloc(probes.count + 1, sizeof *curves->items);
    if (curves->items == NULL) {
        status = wb_fail_memory(error);
    }
    for (size_t at = 0; curves->items != NULL && status == WB_OK && at < probes.count; at++) {
        status = measure_curve(&self, probes.points[at], curves);
    }
    wb_plan_free(&probes);
    return status;
}
