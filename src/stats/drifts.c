#include "stats/drifts.h"

#include "base/numbers.h"
#include "stats/robust.h"

#include <math.h>
#include <string.h>

/* In standard deviations of the Mann-Kendall sum. It is high because the ramp's ends are chosen to
 * fit, and because neighbouring runs share the state of the host. */
#define LEAST_SCORE 3.9
/* The size of a drift over the distance from the ramp within which most blocks lie. */
#define LEAST_CLARITY 3.5
/* A block that is further from the ramp counts no more. */
#define OUTLYING_ERROR 0.15

enum { MOST_BLOCKS = 30, LEAST_BLOCKS = 10, LEAST_RAMP = 4, LEAST_HALF = 60 };

/* A span in equal parts, each with its level. That takes out outliers, and bounds the work. */
typedef struct blocks {
    wb_span span;
    double levels[MOST_BLOCKS];
    size_t count;
} blocks;

/* Level up to the block `first`, then a straight line to the block `last`, then level again. */
typedef struct ramp {
    size_t first;
    size_t last;
    double before;
    double after;
    double error;
} ramp;

static size_t start_of(const blocks *self, size_t block)
{
    return self->span.from + block * wb_span_length(self->span) / self->count;
}

static blocks divide(const wb_signal *signal, wb_span span)
{
    blocks made = {.span = span, .count = WB_MIN(wb_span_length(span), MOST_BLOCKS)};
    for (size_t block = 0; block < made.count; block++) {
        const size_t from = start_of(&made, block);
        const size_t count = WB_MIN(start_of(&made, block + 1) - from, WB_LEVEL_SPAN);
        made.levels[block] = wb_level_of(signal->values + from, count, signal->noise);
    }
    return made;
}

static double median_of(const blocks *self, size_t from, size_t to)
{
    double levels[MOST_BLOCKS];
    memcpy(levels, self->levels + from, (to - from) * sizeof *levels);
    return wb_quantile(levels, to - from, 0.5);
}

static double error_at(const blocks *self, ramp line, size_t block)
{
    const size_t along = WB_MIN(WB_MAX(block, line.first), line.last) - line.first;
    const double share = (double)along / (double)(line.last - line.first);
    return fabs(self->levels[block] - line.before - share * (line.after - line.before));
}

/* By least absolute error, over at most `longest` blocks. */
static ramp fit(const blocks *self, size_t longest)
{
    double afters[MOST_BLOCKS];
    for (size_t last = 1; last < self->count; last++) {
        afters[last] = median_of(self, last, self->count);
    }
    ramp best = {.last = 1, .error = INFINITY};
    for (size_t first = 0; first + 1 < self->count; first++) {
        const double before = median_of(self, 0, first + 1);
        for (size_t last = first + 1; last < self->count && last - first <= longest; last++) {
            ramp line = {first, last, before, afters[last], 0};
            for (size_t block = 0; block < self->count; block++) {
                line.error += fmin(error_at(self, line, block), OUTLYING_ERROR);
            }
            best = line.error < best.error ? line : best;
        }
    }
    return best;
}

/* Over the ramp and a little of the level at each end. Positive when the blocks rise. */
static double mann_kendall(const blocks *self, ramp line)
{
    const size_t from = line.first - WB_MIN(line.first, LEAST_BLOCKS / 2);
    const size_t to = WB_MIN(line.last + 1 + LEAST_BLOCKS / 2, self->count);
    double sum = 0;
    for (size_t early = from; early < to; early++) {
        for (size_t late = early + 1; late < to; late++) {
            sum += (self->levels[late] > self->levels[early]) -
                   (self->levels[late] < self->levels[early]);
        }
    }
    const double count = (double)(to - from);
    return sum / sqrt(count * (count - 1) * (2 * count + 5) / 18);
}

static bool is_drift(const wb_signal *signal, const blocks *self, ramp line)
{
    double errors[MOST_BLOCKS];
    for (size_t block = 0; block < self->count; block++) {
        errors[block] = error_at(self, line, block);
    }
    const double size = line.after - line.before;
    return line.last - line.first >= LEAST_RAMP && fabs(size) >= signal->least_change &&
           fabs(size) >= LEAST_CLARITY * wb_quantile(errors, self->count, 0.8) &&
           copysign(1, size) * mann_kendall(self, line) >= LEAST_SCORE;
}

bool wb_is_gradual(const wb_signal *signal, wb_span span)
{
    const blocks parts = divide(signal, span);
    return fit(&parts, MOST_BLOCKS).error < 0.85 * fit(&parts, 2).error;
}

static wb_shift describe(const blocks *self, ramp line)
{
    const size_t first = start_of(self, line.first);
    const size_t end = start_of(self, line.last + 1);
    const size_t edge = WB_MIN((end - first + 3) / 4, WB_LEVEL_SPAN / 2);
    return (wb_shift){.before = {first - WB_MIN(first - self->span.from, edge), first + edge},
                      .after = {end - edge, WB_MIN(end + edge, self->span.to)},
                      .first = first,
                      .last = end - 1,
                      .level = line.before,
                      .size = line.after - line.before,
                      .clean = true};
}

/* A long span that is no single ramp may hold several, or a short one. */
static void search(wb_pool *pool, const wb_signal *signal, wb_span span, wb_shifts *drifts)
{
    if (wb_span_length(span) < LEAST_BLOCKS) {
        return;
    }
    const blocks parts = divide(signal, span);
    const ramp line = fit(&parts, MOST_BLOCKS);
    const size_t half = wb_span_length(span) / 2;
    if (is_drift(signal, &parts, line)) {
        *WB_APPEND(pool, drifts->items, drifts->count) = describe(&parts, line);
    } else if (half >= LEAST_HALF) {
        /* A cut through a short ramp would hide it. */
        const bool ramp_at_half =
            line.first < parts.count / 2 + 1 && line.last + 1 > parts.count / 2;
        const size_t cut = span.from + (ramp_at_half ? half / 2 : half);
        search(pool, signal, (wb_span){span.from, cut}, drifts);
        search(pool, signal, (wb_span){cut, span.to}, drifts);
    }
}

wb_shifts wb_drifts_find(wb_pool *pool, const wb_signal *signal, wb_shifts steps)
{
    wb_shifts drifts = {0};
    for (size_t at = 0; at <= steps.count; at++) {
        const wb_span between = {at > 0 ? steps.items[at - 1].first : 0,
                                 at < steps.count ? steps.items[at].first : signal->count};
        search(pool, signal, between, &drifts);
    }
    return drifts;
}
