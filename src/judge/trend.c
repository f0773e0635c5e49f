#include "judge/trend.h"

#include "base/numbers.h"
#include "stats/drifts.h"
#include "stats/robust.h"
#include "stats/steps.h"

#include <math.h>
#include <stdlib.h>

_Static_assert((int)WB_TREND_LEAST_RUNS == (int)WB_LEAST_HELD, "trend.h states the limit");

enum { SAME_STEP_RUNS = 2, HOST_LEVEL_RUNS = 10 };

/* All signals are logarithms. In the last two, a run with no floor has that of the run before. */
typedef struct analysis {
    wb_pool *pool; /* of the changes */
    wb_pool *scratch;
    const wb_trend_sample *samples;
    wb_signal figure;
    wb_signal floor;
    wb_signal over_floor;
    wb_changes changes;
} analysis;

static size_t count_floors(const analysis *self, wb_span span)
{
    size_t count = 0;
    for (size_t at = span.from; at < span.to; at++) {
        count += self->samples[at].floor_ns > 0;
    }
    return count;
}

/* Floors that do different work cannot tell the host from the code. */
static bool floors_differ(const analysis *self, const wb_shift *shift)
{
    const wb_trend_sample *first = NULL;
    for (size_t at = shift->before.from; at < shift->after.to; at++) {
        const wb_trend_sample *sample = &self->samples[at];
        if (sample->floor_ns > 0) {
            first = first != NULL ? first : sample;
            if (sample->floor_kind != first->floor_kind) {
                return true;
            }
        }
    }
    return false;
}

static void make_signals(analysis *self, size_t count, double least_change)
{
    double *figure = wb_pool_alloc(self->scratch, 3 * count, sizeof *figure);
    double *floor = figure + count;
    double *over_floor = floor + count;
    double floor_ns = 1;
    for (size_t at = count; at-- > 0;) {
        floor_ns = self->samples[at].floor_ns > 0 ? self->samples[at].floor_ns : floor_ns;
    }
    for (size_t at = 0; at < count; at++) {
        floor_ns = self->samples[at].floor_ns > 0 ? self->samples[at].floor_ns : floor_ns;
        figure[at] = log(self->samples[at].ns);
        floor[at] = log(floor_ns);
        over_floor[at] = figure[at] - floor[at];
    }
    self->figure = wb_signal_of(self->scratch, figure, count, least_change);
    self->floor = wb_signal_of(self->scratch, floor, count, least_change / 2);
    self->over_floor = wb_signal_of(self->scratch, over_floor, count, least_change);
}

/* The mean move from one run to the next. A cap keeps a few wild runs from deciding it. */
static double roughness(const wb_signal *signal)
{
    double sum = 0;
    for (size_t at = 1; at < signal->count; at++) {
        sum += fmin(fabs(signal->values[at] - signal->values[at - 1]), 0.2);
    }
    return sum / (double)signal->count;
}

/* Dividing by the floor takes out the host's noise, but adds the floor's own. */
static bool floors_help(const analysis *self)
{
    const size_t count = self->figure.count;
    return 10 * count_floors(self, (wb_span){0, count}) >= 9 * count &&
           roughness(&self->over_floor) < 1.15 * roughness(&self->figure);
}

static double level_in(const wb_signal *signal, wb_span span)
{
    return wb_level_of(signal->values + span.from, wb_span_length(span), signal->noise);
}

static double median_in(const wb_signal *signal, wb_span span)
{
    double values[WB_LEVEL_SPAN];
    for (size_t at = span.from; at < span.to; at++) {
        values[at - span.from] = signal->values[at];
    }
    return wb_quantile(values, wb_span_length(span), 0.5);
}

static double median_move(const wb_signal *signal, const wb_shift *shift)
{
    return median_in(signal, shift->after) - median_in(signal, shift->before);
}

static double level_move(const wb_signal *signal, const wb_shift *shift)
{
    return level_in(signal, shift->after) - level_in(signal, shift->before);
}

static wb_change_cause cause_of(const analysis *self, double figure_move, double floor_move)
{
    const double share = floor_move / figure_move;
    if (share <= 1.0 / 3) {
        return WB_CHANGE_OF_CODE;
    }
    return share >= 0.75 || fabs(figure_move - floor_move) < self->figure.least_change / 2
               ? WB_CHANGE_OF_HOST
               : WB_CHANGE_UNEXPLAINED;
}

/* Shared hosts have slow spells, which are no news. A new level of the host must last, and must not
 * be one of two that it goes back and forth between. */
static bool is_lasting(const analysis *self, wb_change_kind kind, const wb_shift *shift)
{
    const size_t runs = WB_MIN(self->figure.count / 6, HOST_LEVEL_RUNS);
    return kind == WB_CHANGE_DRIFT || (shift->clean && wb_span_length(shift->before) >= runs &&
                                       wb_span_length(shift->after) >= runs);
}

static void add(analysis *self, wb_change_kind kind, wb_change_cause cause, const wb_shift *shift,
                double floor_ratio)
{
    *WB_APPEND(self->pool, self->changes.items, self->changes.count) =
        (wb_change){.kind = kind,
                    .cause = cause,
                    .first = shift->first,
                    .last = shift->last,
                    .before_ns = exp(shift->level),
                    .after_ns = exp(shift->level + shift->size),
                    .ratio = exp(shift->size),
                    .floor_ratio = floor_ratio};
}

static void add_shift_over_floor(analysis *self, wb_change_kind kind, wb_shift shift)
{
    if (floors_differ(self, &shift)) {
        return;
    }
    const double floor_move = kind == WB_CHANGE_STEP
                                  ? wb_step_between(&self->floor, shift.before, shift.after)
                                  : median_move(&self->floor, &shift);
    const double sign = copysign(1, shift.size);
    const double figure_follows =
        fmax(sign * level_move(&self->figure, &shift), sign * median_move(&self->figure, &shift));
    const double figure_move = shift.size + floor_move;
    if (figure_follows < self->figure.least_change / 2 || sign * figure_move <= 0) {
        return; /* it is the floor that moved */
    }
    const wb_change_cause cause = cause_of(self, figure_move, floor_move);
    shift.level += median_in(&self->floor, shift.before);
    shift.size = cause == WB_CHANGE_OF_CODE ? shift.size : figure_move;
    if (cause == WB_CHANGE_OF_CODE || is_lasting(self, kind, &shift)) {
        add(self, kind, cause, &shift, exp(median_move(&self->floor, &shift)));
    }
}

static bool is_known(const analysis *self, wb_change_kind kind, const wb_shift *shift)
{
    for (size_t at = 0; at < self->changes.count; at++) {
        const wb_change *known = &self->changes.items[at];
        const size_t known_last = known->kind == WB_CHANGE_STEP ? known->first : known->last;
        const size_t last = kind == WB_CHANGE_STEP ? shift->first : shift->last;
        if (known->kind == kind && known->first <= last + SAME_STEP_RUNS &&
            shift->first <= known_last + SAME_STEP_RUNS) {
            return true;
        }
    }
    return false;
}

static void add_shift_of_figure(analysis *self, wb_change_kind kind, wb_shift shift,
                                bool code_is_done)
{
    if (floors_differ(self, &shift)) {
        if (!is_known(self, kind, &shift)) {
            add(self, kind, WB_CHANGE_UNEXPLAINED, &shift, 0);
        }
        return;
    }
    if (2 * count_floors(self, shift.before) < wb_span_length(shift.before) ||
        2 * count_floors(self, shift.after) < wb_span_length(shift.after)) {
        if (!code_is_done) {
            add(self, kind, WB_CHANGE_UNEXPLAINED, &shift, 0);
        }
        return;
    }
    /* Each run is set against its own floor, so a host with two speeds does not matter. */
    const double figure_move =
        kind == WB_CHANGE_STEP ? shift.size : median_move(&self->figure, &shift);
    const double floor_move = code_is_done ? figure_move - median_move(&self->over_floor, &shift)
                                           : median_move(&self->floor, &shift);
    const wb_change_cause cause = cause_of(self, figure_move, floor_move);
    if (cause == WB_CHANGE_OF_CODE
            ? !code_is_done
            : is_lasting(self, kind, &shift) && !is_known(self, kind, &shift)) {
        add(self, kind, cause, &shift, exp(median_move(&self->floor, &shift)));
    }
}

static void search(analysis *self, const wb_signal *signal, bool code_is_done)
{
    const wb_shifts steps = wb_steps_find(self->scratch, signal);
    const wb_shifts found[] = {
        [WB_CHANGE_STEP] = steps, [WB_CHANGE_DRIFT] = wb_drifts_find(self->scratch, signal, steps)};
    for (wb_change_kind kind = 0; kind <= WB_CHANGE_DRIFT; kind++) {
        for (size_t at = 0; at < found[kind].count; at++) {
            if (signal == &self->over_floor) {
                add_shift_over_floor(self, kind, found[kind].items[at]);
            } else {
                add_shift_of_figure(self, kind, found[kind].items[at], code_is_done);
            }
        }
    }
}

static int earliest_first(const void *left, const void *right)
{
    const wb_change *one = left;
    const wb_change *other = right;
    return one->first != other->first ? (one->first > other->first) - (one->first < other->first)
                                      : (int)one->kind - (int)other->kind;
}

static wb_changes analyse(wb_pool *pool, const wb_trend_sample *samples, size_t count,
                          double threshold_percent)
{
    analysis self = {.pool = pool, .scratch = wb_pool_new(), .samples = samples};
    make_signals(&self, count, log1p(threshold_percent / 100));
    const bool over_floor = floors_help(&self);
    if (over_floor) {
        search(&self, &self.over_floor, false);
    }
    search(&self, &self.figure, over_floor);
    wb_pool_free(self.scratch);
    if (self.changes.count > 0) {
        qsort(self.changes.items, self.changes.count, sizeof(wb_change), earliest_first);
    }
    return self.changes;
}

static bool blames_code(wb_changes changes)
{
    for (size_t at = 0; at < changes.count; at++) {
        if (changes.items[at].cause == WB_CHANGE_OF_CODE) {
            return true;
        }
    }
    return false;
}

/* A figure and its floor are medians of different rounds, so their ratio jumps when the host
 * changes speed within a run. The paired ratio does not, and shows most steps better, but not all.
 */
wb_changes wb_trend_find(wb_pool *pool, const wb_trend_sample *samples, size_t count,
                         double threshold_percent)
{
    if (count < (size_t)2 * WB_TREND_LEAST_RUNS) {
        return (wb_changes){0};
    }
    wb_pool *scratch = wb_pool_new();
    wb_trend_sample *paired = wb_pool_alloc(scratch, count, sizeof *paired);
    for (size_t at = 0; at < count; at++) {
        paired[at] = samples[at];
        if (samples[at].paired_ratio > 0) {
            paired[at].floor_ns = samples[at].ns / samples[at].paired_ratio;
        }
    }
    const wb_changes changes = analyse(pool, paired, count, threshold_percent);
    wb_pool_free(scratch);
    return blames_code(changes) ? changes : analyse(pool, samples, count, threshold_percent);
}
