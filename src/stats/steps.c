#include "stats/steps.h"

#include "base/numbers.h"
#include "stats/drifts.h"
#include "stats/robust.h"

#include <math.h>
#include <string.h>

/* That chance alone sorts the values so well, at any one of the places where a step could be. */
#define RISK 0.002
/* The share of a side's values that may lie at the other side's level. */
#define MOST_STRAYS 0.3
#define MOST_STRAYS_WHEN_CLEAN 0.05

enum { WIDE_SPAN = 4 * WB_LEVEL_SPAN };

/* The values on one side of a candidate. */
typedef struct side {
    double values[WB_LEVEL_SPAN];
    size_t count;
    double level;
    double own;    /* values at that level, */
    double strays; /* and at the other side's. The rest are outliers */
    double spread; /* the furthest that a value is from the level */
} side;

typedef struct candidate {
    wb_shift shift;
    double evidence; /* minus the logarithm of a chance */
    bool stands;
} candidate;

typedef struct slope {
    double per_value;
    bool certain;
} slope;

/* Sets the first half of each span against its second half: Theil's short method for the slope, and
 * the sign test of Cox and Stuart. A long span weighs more, as it would in a regression. */
static slope slope_within(const double *values, const wb_span spans[2])
{
    double sum = 0;
    double weights = 0;
    double signs = 0;
    double pairs = 0;
    for (size_t which = 0; which < 2; which++) {
        double slopes[WB_LEVEL_SPAN];
        const size_t count = wb_span_length(spans[which]) / 2;
        const size_t lag = wb_span_length(spans[which]) - count;
        for (size_t at = 0; at < count; at++) {
            const double *early = &values[spans[which].from + at];
            slopes[at] = (early[lag] - early[0]) / (double)lag;
            signs += (slopes[at] > 0) - (slopes[at] < 0);
        }
        const double weight = (double)(count * lag * lag);
        sum += weight * wb_quantile(slopes, count, 0.5);
        weights += weight;
        pairs += (double)count;
    }
    return (slope){sum / weights, fabs(signs) >= 3.5 * sqrt(pairs)};
}

/* With the slope taken out, so that both sides have the level that they would have at `cut`. */
static void take_side(const wb_signal *signal, wb_span span, size_t cut, double per_value,
                      side *taken)
{
    *taken = (side){.count = wb_span_length(span)};
    for (size_t at = span.from; at < span.to; at++) {
        taken->values[at - span.from] = signal->values[at] - per_value * ((double)at - (double)cut);
    }
    taken->level = wb_level_of(taken->values, taken->count, signal->noise);
}

static void count_strays(side *self, double other_level, double noise)
{
    const double reach = fmax(fabs(other_level - self->level) / 2, 3 * noise);
    for (size_t at = 0; at < self->count; at++) {
        const double to_own = fabs(self->values[at] - self->level);
        const double to_other = fabs(self->values[at] - other_level);
        self->own += to_own <= to_other && to_own <= reach;
        self->strays += to_other < to_own && to_other <= reach;
        self->spread = fmax(self->spread, to_own);
    }
}

static double share_of_strays(const side *self)
{
    return self->strays / fmax(self->own + self->strays, 1);
}

static double log_choose(double count, double chosen)
{
    return lgamma(count + 1) - lgamma(chosen + 1) - lgamma(count - chosen + 1);
}

/* The hypergeometric chance of these four counts, as in Fisher's exact test. */
static double evidence_of(const side *before, const side *after)
{
    const double early = before->own + before->strays;
    const double late = after->own + after->strays;
    return log_choose(early + late, before->own + after->strays) - log_choose(early, before->own) -
           log_choose(late, after->strays);
}

/* How often the signal moves by half that size from one value to the next, around the spans. */
static double share_of_jumps(const wb_signal *signal, size_t cut, double size)
{
    const size_t from = cut > WB_LEVEL_SPAN ? cut - WB_LEVEL_SPAN : 0;
    const size_t to = WB_MIN(cut + WB_LEVEL_SPAN, signal->count);
    double jumps = -2; /* into this level, and out of it */
    for (size_t at = from + 1; at < to; at++) {
        jumps += fabs(signal->values[at] - signal->values[at - 1]) > fabs(size) / 2;
    }
    return jumps / (double)(to - from);
}

/* The correlation of each value's error with the next one's. Where it is high the signal wanders,
 * and its values are worth fewer independent ones. */
static double correlation_of(const side *before, const side *after, double noise)
{
    double products = 0;
    double squares = noise * noise;
    for (size_t which = 0; which < 2; which++) {
        const side *each = which == 0 ? before : after;
        double previous = 0;
        for (size_t at = 0; at < each->count; at++) {
            const double error = fmax(-3 * noise, fmin(each->values[at] - each->level, 3 * noise));
            products += error * previous;
            squares += error * error;
            previous = error;
        }
    }
    return products / squares;
}

/* Whether the few values next to the cut show the step beyond doubt. */
static bool is_sharp(const wb_signal *signal, size_t cut, double size)
{
    const double *next = signal->values + cut;
    const double jump = wb_level_of(next, WB_LEAST_HELD, signal->noise) -
                        wb_level_of(next - WB_LEAST_HELD, WB_LEAST_HELD, signal->noise);
    return copysign(1, size) * jump >= fmax(0.75 * fabs(size), 5 * signal->noise);
}

/* The lower one, which lies at the faster level of a point with two speeds. */
static double quartile_of(const wb_signal *signal, size_t from, size_t to)
{
    double values[WIDE_SPAN];
    memcpy(values, signal->values + from, (to - from) * sizeof *values);
    return wb_quantile(values, to - from, 0.25);
}

/* A long signal that wanders has a high stretch next to a low one somewhere. Only a step keeps the
 * levels apart beyond those stretches. */
static bool holds_further_out(const wb_signal *signal, size_t from, size_t cut, size_t to,
                              double size)
{
    if (WB_MAX(cut - from, to - cut) <= WB_LEVEL_SPAN) {
        return true;
    }
    const double move = quartile_of(signal, cut, WB_MIN(to, cut + WIDE_SPAN)) -
                        quartile_of(signal, cut - WB_MIN(cut - from, WIDE_SPAN), cut);
    return move / size >= 0.6 && fabs(move) >= signal->least_change;
}

static candidate judge(const wb_signal *signal, size_t from, size_t cut, size_t to)
{
    const wb_span spans[] = {{cut - WB_MIN(cut - from, WB_LEVEL_SPAN), cut},
                             {cut, WB_MIN(to, cut + WB_LEVEL_SPAN)}};
    candidate judged = {
        .shift = {.before = spans[0], .after = spans[1], .first = cut, .last = to - 1}};
    if (WB_MIN(cut - from, to - cut) < WB_LEAST_HELD) {
        return judged;
    }
    const slope tilt = slope_within(signal->values, spans);
    side before;
    side after;
    take_side(signal, spans[0], cut, tilt.certain ? tilt.per_value : 0, &before);
    take_side(signal, spans[1], cut, tilt.certain ? tilt.per_value : 0, &after);
    count_strays(&before, after.level, signal->noise);
    count_strays(&after, before.level, signal->noise);
    const double size = after.level - before.level;
    const double strays = fmax(share_of_strays(&before), share_of_strays(&after));
    judged.shift.level = before.level;
    judged.shift.size = size;
    judged.shift.clean = strays <= MOST_STRAYS_WHEN_CLEAN;
    judged.evidence = evidence_of(&before, &after) *
                      fmin(1, 1.15 * (1 - correlation_of(&before, &after, signal->noise)));
    /* A few values cannot give much evidence by their order, but they can by their distance. */
    const bool plain = fmax(before.spread, after.spread) <= fabs(size) / 3 &&
                       share_of_jumps(signal, cut, size) <= 0.05;
    const bool evident =
        strays <= MOST_STRAYS && judged.evidence >= log((double)signal->count / RISK);
    const wb_span both = {spans[0].from, spans[1].to};
    const double by_slope = tilt.certain ? 0 : tilt.per_value * (double)wb_span_length(both) / 2;
    const bool sharp = is_sharp(signal, cut, size);
    /* A slope brings the levels together again, but wander can mimic one. */
    const bool on_slope = tilt.certain && sharp;
    judged.stands =
        fabs(size) >= signal->least_change &&
        (plain || (evident && (on_slope || holds_further_out(signal, from, cut, to, size)))) &&
        (sharp || (by_slope / size < 0.6 && !wb_is_gradual(signal, both)));
    return judged;
}

double wb_step_between(const wb_signal *signal, wb_span before, wb_span after)
{
    const candidate judged = judge(signal, before.from, after.from, after.to);
    return judged.stands ? judged.shift.size : 0;
}

/* The place near `cut` that best parts the two levels. Outliers fit either, so of several equally
 * good places it takes the middle one. */
static size_t best_cut(const wb_signal *signal, size_t from, size_t cut, size_t to)
{
    const double *values = signal->values;
    const size_t first = cut - WB_MIN(cut - from, WB_LEVEL_SPAN);
    const size_t end = WB_MIN(to, cut + WB_LEVEL_SPAN);
    const double early = wb_level_of(values + first, cut - first, signal->noise);
    const double late = wb_level_of(values + cut, end - cut, signal->noise);
    const double reach = fmax(fabs(late - early), 3 * signal->noise);
    double loss = 0;
    double least_loss = INFINITY;
    wb_span best = {cut, cut};
    for (size_t at = first; at + 1 < end; at++) {
        loss += fmin(fabs(values[at] - early), reach) - fmin(fabs(values[at] - late), reach);
        best.from = loss < least_loss ? at + 1 : best.from;
        best.to = loss <= least_loss ? at + 1 : best.to;
        least_loss = fmin(loss, least_loss);
    }
    return (best.from + best.to) / 2;
}

typedef struct search {
    const wb_signal *signal;
    size_t *starts;
    candidate *candidates; /* by piece, for the cut at its start; the first piece has none */
    size_t pieces;
} search;

static void judge_pieces(search *self, size_t first, size_t last)
{
    for (size_t at = WB_MAX(first, 1); at <= last && at < self->pieces; at++) {
        self->candidates[at] =
            judge(self->signal, self->starts[at - 1], self->starts[at], self->starts[at + 1]);
    }
}

/* 0 when all stand. */
static size_t find_weakest(const search *self)
{
    size_t weakest = 0;
    for (size_t at = 1; at < self->pieces; at++) {
        const candidate *each = &self->candidates[at];
        if (!each->stands &&
            (weakest == 0 || each->evidence < self->candidates[weakest].evidence)) {
            weakest = at;
        }
    }
    return weakest;
}

static void join_to_previous(search *self, size_t piece)
{
    size_t *starts = self->starts;
    const size_t later = --self->pieces - piece;
    memmove(&starts[piece], &starts[piece + 1], (later + 1) * sizeof *starts);
    memmove(&self->candidates[piece], &self->candidates[piece + 1], later * sizeof(candidate));
    wb_span changed = {piece - 1, piece};
    for (size_t at = WB_MAX(piece - 1, 1); at <= piece && at < self->pieces; at++) {
        const size_t cut = best_cut(self->signal, starts[at - 1], starts[at], starts[at + 1]);
        /* Flat levels mislead it where the step lies on a slope. */
        if (cut != starts[at] &&
            (judge(self->signal, starts[at - 1], cut, starts[at + 1]).stands ||
             !judge(self->signal, starts[at - 1], starts[at], starts[at + 1]).stands)) {
            starts[at] = cut;
            changed = (wb_span){WB_MIN(changed.from, at - 1), WB_MAX(changed.to, at + 1)};
        }
    }
    judge_pieces(self, changed.from, changed.to);
}

wb_shifts wb_steps_find(wb_pool *pool, const wb_signal *signal)
{
    search self = {.signal = signal};
    self.starts = wb_level_starts(pool, signal, &self.pieces);
    self.candidates = wb_pool_alloc(pool, self.pieces, sizeof(candidate));
    judge_pieces(&self, 1, self.pieces);
    for (size_t weakest; (weakest = find_weakest(&self)) != 0;) {
        join_to_previous(&self, weakest);
    }
    wb_shifts steps = {0};
    for (size_t at = 1; at < self.pieces; at++) {
        *WB_APPEND(pool, steps.items, steps.count) = self.candidates[at].shift;
    }
    return steps;
}
