#include "runner/sweep.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Saturation is what the paced loop delivers when every message is overdue. */
#define UNREACHABLE_HZ 1e9
#define PROBE_NS (30 * WB_MS)

enum { PROBE_ROUNDS = 3, REFINEMENTS = 2 };

static const double shares_of_saturation[] = {0.001, 0.01, 0.1, 0.25, 0.5, 0.7, 0.85, 1};
/* Below this, a curve's lowest rates would take longer than all the others. */
#define LOWEST_CHOSEN_HZ 20

typedef struct curve {
    wb_session *session;
    const wb_sweep *sweep;
    const wb_progress *progress;
    wb_plan *plan;
    size_t first; /* of its points in the plan */
    wb_spec spec;
    wb_error *error;
} curve;

static double rate_at(const wb_plan *plan, size_t at)
{
    return wb_point_spec(plan->points[at])->rate_hz;
}

static double three_digits(double hz)
{
    const double unit = fmax(pow(10, floor(log10(hz)) - 2), 1);
    return fmax(round(hz / unit) * unit, 1);
}

static wb_status add_rate(curve *self, double hz)
{
    wb_plan *plan = self->plan;
    size_t at = self->first;
    while (at < plan->count && rate_at(plan, at) < hz) {
        at++;
    }
    if (at < plan->count && rate_at(plan, at) == hz) {
        return WB_OK;
    }
    self->spec.rate_hz = hz;
    WB_TRY(wb_plan_add(plan, self->session, self->spec, self->sweep->selection.quick, self->error));
    wb_point *added = plan->points[plan->count - 1];
    memmove(&plan->points[at + 1], &plan->points[at], (plan->count - 1 - at) * sizeof(wb_point *));
    plan->points[at] = added;
    return WB_OK;
}

static wb_status add_rates(curve *self, double saturation_hz)
{
    const wb_sweep *sweep = self->sweep;
    for (size_t at = 0; at < sweep->rate_count; at++) {
        WB_TRY(add_rate(self, sweep->rates[at]));
    }
    const double lowest_hz = fmin(LOWEST_CHOSEN_HZ, saturation_hz / 4);
    for (size_t at = 0; sweep->rate_count == 0 && at < WB_COUNT(shares_of_saturation); at++) {
        const double hz = fmax(saturation_hz * shares_of_saturation[at], lowest_hz);
        WB_TRY(add_rate(self, three_digits(hz)));
    }
    return WB_OK;
}

static bool holds_limit(const wb_sweep *sweep, const wb_point *point)
{
    json_t *figures = wb_point_describe(point);
    const double ns = wb_json_number(figures, sweep->limit_key);
    const bool holds = wb_point_is(figures, "ok") && !wb_json_bool(figures, "rate_shortfall") &&
                       ns > 0 && ns < (double)sweep->limit_ns;
    json_decref(figures);
    return holds;
}

/* Its index in the plan, or the plan's count when no rate holds the limit. */
static size_t highest_holding(const curve *self)
{
    for (size_t at = self->plan->count; at > self->first; at--) {
        if (holds_limit(self->sweep, self->plan->points[at - 1])) {
            return at - 1;
        }
    }
    return self->plan->count;
}

/* Narrows the gap between the highest rate that holds the limit and the next one up. */
static wb_status refine(curve *self)
{
    for (int step = 0; step < REFINEMENTS; step++) {
        const size_t best = highest_holding(self);
        if (best + 1 >= self->plan->count) {
            break;
        }
        const double between_hz = sqrt(rate_at(self->plan, best) * rate_at(self->plan, best + 1));
        WB_TRY(add_rate(self, three_digits(between_hz)));
        WB_TRY(wb_run_plan(self->session, self->plan, self->progress, self->error));
    }
    return WB_OK;
}

static wb_status measure_rates(curve *self, double saturation_hz, json_t *summary)
{
    const wb_sweep *sweep = self->sweep;
    WB_TRY(add_rates(self, saturation_hz));
    WB_TRY(wb_run_plan(self->session, self->plan, self->progress, self->error));
    if (sweep->limit_key == NULL) {
        return WB_OK;
    }
    if (sweep->rate_count == 0) {
        WB_TRY(refine(self));
    }
    const size_t best = highest_holding(self);
    json_object_set_new(summary, "limit",
                        json_pack("{ss sI}", "percentile", sweep->limit_key, "under_ns",
                                  (json_int_t)sweep->limit_ns));
    json_object_set_new(summary, "highest_hz",
                        best < self->plan->count ? wb_json_figure(rate_at(self->plan, best))
                                                 : json_null());
    return WB_OK;
}

/* A curve whose probe did not work is one point that says why. */
static wb_status add_unmeasured(curve *self, const json_t *probe)
{
    WB_TRY(wb_plan_add(self->plan, self->session, self->spec, false, self->error));
    wb_point_close(self->plan->points[self->first],
                   wb_point_is(probe, "skipped")   ? "skipped"
                   : wb_point_is(probe, "invalid") ? "invalid"
                                                   : "failed",
                   "%s", wb_json_text(probe, "reason"));
    return WB_OK;
}

/* Until the last message has arrived, since buffers take messages faster than the far end does. */
static double delivered_hz(const json_t *probed)
{
    double elapsed_ns = 0;
    size_t at;
    const json_t *round;
    json_array_foreach (json_object_get(probed, "rounds"), at, round) {
        elapsed_ns += wb_json_number(round, "elapsed_ns");
    }
    return wb_json_number(probed, "received") * 1e9 / fmax(elapsed_ns, 1);
}

static wb_status measure_curve(curve *self, wb_point *probe, json_t *curves)
{
    const wb_selection *selection = &self->sweep->selection;
    self->first = self->plan->count;
    self->spec = *wb_point_spec(probe);
    self->spec.rate_hz = 0;
    self->spec.window = selection->window;
    self->spec.rounds = selection->rounds;
    self->spec.count = selection->count;
    self->spec.duration_ns = selection->duration_ns;
    wb_point_forgo_floor(probe, "it only finds the saturation rate");
    WB_TRY(wb_run_plan(self->session, &(wb_plan){&probe, 1}, self->progress, self->error));

    json_t *probed = wb_point_describe(probe);
    wb_status status;
    if (wb_point_is(probed, "ok")) {
        const double saturation_hz = three_digits(delivered_hz(probed));
        json_t *summary = json_pack("{ss so}", "id", wb_spec_id(&self->spec).text, "saturation_hz",
                                    wb_json_figure(saturation_hz));
        json_array_append_new(curves, summary);
        status = measure_rates(self, saturation_hz, summary);
    } else {
        status = add_unmeasured(self, probed);
    }
    json_decref(probed);
    return status;
}

wb_status wb_sweep_run(wb_session *session, const wb_sweep *sweep, const wb_progress *progress,
                       wb_plan *plan, json_t *curves, wb_error *error)
{
    wb_selection probing = sweep->selection;
    probing.rate_hz = UNREACHABLE_HZ;
    probing.rounds = PROBE_ROUNDS;
    probing.count = 0;
    probing.duration_ns = PROBE_NS;
    /* Without a window an unreachable rate is sure to lose messages. */
    probing.window = probing.window == WB_WINDOW_OFF ? 0 : probing.window;
    wb_plan probes = {0};
    curve self = {
        .session = session, .sweep = sweep, .progress = progress, .plan = plan, .error = error};
    wb_status status = wb_plan_select(&probes, session, &probing, error);
    for (size_t at = 0; status == WB_OK && at < probes.count; at++) {
        status = measure_curve(&self, probes.points[at], curves);
    }
    wb_plan_free(&probes);
    return status;
}
