#include "controller/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An interval takes 4.6 KiB in a worker, and up to 1 KiB in a document, as does a spike. */
enum {
    INTERVALS_IN_ROUND = 1 << 16,
    INTERVALS_AT_NODE = 1 << 13,
    INTERVALS_UNPLANNED = 1 << 10,
    INTERVALS_IN_DOCUMENT = 1 << 15,
    SPIKES_IN_DOCUMENT = 1 << 13,
    FINE_PER_BIN = (1 << WB_FINE_BITS) / WB_BINS_PER_DOUBLING
};

static void add_interval(wb_pool *pool, wb_recorded_interval *sum, const wb_recorded_interval *part)
{
    sum->sent += part->sent;
    if (part->n == 0 || part->first_bin + part->bin_count > WB_FINE_BINS) {
        return;
    }
    const uint32_t first = sum->n > 0 ? WB_MIN(sum->first_bin, part->first_bin) : part->first_bin;
    const size_t end = WB_MAX(sum->first_bin + sum->bin_count, part->first_bin + part->bin_count);
    if (end - first > sum->bin_count) {
        uint64_t *bins = wb_pool_alloc(pool, end - first, sizeof *bins);
        for (size_t at = 0; at < sum->bin_count; at++) {
            bins[sum->first_bin - first + at] = sum->bins[at];
        }
        sum->first_bin = first;
        sum->bins = bins;
        sum->bin_count = end - first;
    }
    for (size_t at = 0; at < part->bin_count; at++) {
        sum->bins[part->first_bin - first + at] += part->bins[at];
    }
    sum->min_ns = sum->n > 0 ? WB_MIN(sum->min_ns, part->min_ns) : part->min_ns;
    sum->max_ns = WB_MAX(sum->max_ns, part->max_ns);
    sum->n += part->n;
}

/* It leaves the old intervals as they are, so it works on a copy of a timeline too. */
static void merge_pairs(wb_timeline *self)
{
    const wb_timeline old = *self;
    self->intervals = NULL;
    self->interval_count = 0;
    self->interval_ns *= 2;
    for (size_t at = 0; at < old.interval_count; at++) {
        if (at % 2 == 0) {
            (void)WB_APPEND(self->pool, self->intervals, self->interval_count);
        }
        add_interval(self->pool, &self->intervals[at / 2], &old.intervals[at]);
    }
}

static wb_recorded_interval *interval_at(wb_timeline *self, int64_t t_ns)
{
    while (t_ns / self->interval_ns >= WB_MAX_INTERVALS) {
        merge_pairs(self);
    }
    const size_t index = (size_t)(t_ns / self->interval_ns);
    while (self->interval_count <= index) {
        (void)WB_APPEND(self->pool, self->intervals, self->interval_count);
    }
    return &self->intervals[index];
}

wb_timeline_plan wb_timeline_plan_round(wb_timeline *self, int64_t round_ns, size_t recorders,
                                        size_t at_one_node)
{
    const size_t most = WB_MAX(WB_MIN(INTERVALS_IN_ROUND / WB_MAX(recorders, 1),
                                      INTERVALS_AT_NODE / WB_MAX(at_one_node, 1)),
                               4);
    /* One more at each end of the round, which need not start or stop where an interval does. */
    while ((self->length_ns + round_ns - 1) / self->interval_ns >= WB_MAX_INTERVALS ||
           (size_t)(round_ns / self->interval_ns) + 2 > most) {
        merge_pairs(self);
    }
    const size_t room =
        round_ns > 0 ? (size_t)(round_ns / self->interval_ns) + 2 : INTERVALS_UNPLANNED;
    /* A closed loop overruns by its last message, or by the few that it must send. */
    return (wb_timeline_plan){self->interval_ns, self->length_ns,
                              (uint32_t)WB_MIN(room + room / 8 + 16, most)};
}

void wb_timeline_add_recording(wb_timeline *self, const wb_recording *recording, uint64_t copies)
{
    while (self->interval_ns < recording->interval_ns) {
        merge_pairs(self);
    }
    for (size_t at = 0; at < recording->interval_count; at++) {
        wb_recorded_interval part = recording->intervals[at];
        part.sent *= copies;
        add_interval(self->pool, interval_at(self, part.t_ns), &part);
    }
}

void wb_timeline_add_due(wb_timeline *self, int64_t t_ns, uint64_t count)
{
    interval_at(self, t_ns)->sent += count;
}

void wb_timeline_add_stall(wb_timeline *self, const wb_spike_path *path, wb_stall stall,
                           int64_t usual_ns)
{
    size_t place = self->spike_count;
    while (place > 0 && self->spikes[place - 1].latency_ns < (double)stall.latency_ns) {
        place--;
    }
    if (place == WB_MAX_SPIKES || stall.latency_ns <= wb_spike_threshold_ns(usual_ns)) {
        return;
    }
    if (self->spike_count < WB_MAX_SPIKES) {
        (void)WB_APPEND(self->pool, self->spikes, self->spike_count);
    }
    wb_spike *spike = &self->spikes[place];
    memmove(spike + 1, spike, (self->spike_count - 1 - place) * sizeof *spike);
    *spike = (wb_spike){.t_ns = self->length_ns + stall.t_ns,
                        .latency_ns = (double)stall.latency_ns,
                        .samples = stall.samples};
    wb_spike_explain(self->pool, path, stall, usual_ns, spike);
}

void wb_timeline_end_round(wb_timeline *self, int64_t round_ns)
{
    self->length_ns += round_ns;
    interval_at(self, WB_MAX(self->length_ns - 1, 0));
}

/* The samples of a bin are taken to be spread evenly over it. */
static double percentile_ns(const wb_recorded_interval *interval, double percent)
{
    const uint64_t rank = wb_percentile_rank(interval->n, percent);
    uint64_t below = 0;
    for (uint32_t at = 0; rank < interval->n && at < interval->bin_count; at++) {
        if (interval->bins[at] > 0 && below + interval->bins[at] >= rank) {
            const uint32_t bin = interval->first_bin + at;
            const double low_ns = fmax(wb_fine_bin_ns(bin), (double)interval->min_ns);
            const double high_ns = fmin(wb_fine_bin_ns(bin + 1), (double)interval->max_ns);
            const double share = ((double)(rank - below) - 0.5) / (double)interval->bins[at];
            return round(low_ns + share * (high_ns - low_ns));
        }
        below += interval->bins[at];
    }
    return (double)interval->max_ns;
}

int64_t wb_recording_median_ns(const wb_recording *recording)
{
    wb_pool *pool = wb_pool_new();
    wb_recorded_interval sum = {0};
    for (size_t at = 0; at < recording->interval_count; at++) {
        add_interval(pool, &sum, &recording->intervals[at]);
    }
    const double median_ns = percentile_ns(&sum, 50);
    wb_pool_free(pool);
    return (int64_t)median_ns;
}

/* The bin of a timeline that holds the middle of a fine bin, for one operation of a batch. */
static uint32_t coarse_bin(uint32_t fine, double batch)
{
    const int shift = 10; /* a time of one operation may be only a few nanoseconds */
    const double middle_ns = (wb_fine_bin_ns(fine) + wb_fine_bin_ns(fine + 1)) / 2 / batch;
    return middle_ns >= 1 << shift ? wb_fine_bin((int64_t)middle_ns) / FINE_PER_BIN
                                   : (wb_fine_bin((int64_t)ldexp(fmax(middle_ns, 1), shift)) -
                                      ((uint32_t)shift << WB_FINE_BITS)) /
                                         FINE_PER_BIN;
}

static wb_interval summarise_interval(wb_pool *pool, const wb_recorded_interval *from, double batch)
{
    wb_interval interval = {.n = from->n, .lost = from->sent - WB_MIN(from->n, from->sent)};
    if (from->bin_count == 0) {
        return interval;
    }
    interval.p50_ns = percentile_ns(from, 50) / batch;
    interval.p99_ns = percentile_ns(from, 99) / batch;
    interval.max_ns = (double)from->max_ns / batch;
    interval.first_bin = coarse_bin(from->first_bin, batch);
    interval.bin_count =
        coarse_bin(from->first_bin + (uint32_t)from->bin_count - 1, batch) - interval.first_bin + 1;
    interval.bins = wb_pool_alloc(pool, interval.bin_count, sizeof *interval.bins);
    for (uint32_t at = 0; at < from->bin_count; at++) {
        interval.bins[coarse_bin(from->first_bin + at, batch) - interval.first_bin] +=
            from->bins[at];
    }
    return interval;
}

static int by_time(const void *one, const void *other)
{
    const int64_t ahead_ns = ((const wb_spike *)one)->t_ns - ((const wb_spike *)other)->t_ns;
    return (ahead_ns > 0) - (ahead_ns < 0);
}

void wb_timeline_summarise(const wb_timeline *self, wb_pool *pool, size_t points,
                           uint32_t timed_batch, wb_point *point)
{
    const double batch = WB_MAX(timed_batch, 1);
    wb_timeline merged = *self;
    merged.pool = wb_pool_new();
    while (merged.interval_count > WB_MAX(INTERVALS_IN_DOCUMENT / points, 1)) {
        merge_pairs(&merged);
    }
    point->interval_ns = merged.interval_ns;
    for (size_t at = 0; at < merged.interval_count; at++) {
        wb_interval *interval = WB_APPEND(pool, point->timeline, point->interval_count);
        *interval = summarise_interval(pool, &merged.intervals[at], batch);
        interval->t_ns = (int64_t)at * merged.interval_ns;
    }
    wb_pool_free(merged.pool);
    for (size_t at = 0; at < WB_MIN(self->spike_count, WB_MAX(SPIKES_IN_DOCUMENT / points, 1));
         at++) {
        wb_spike *spike = WB_APPEND(pool, point->spikes, point->spike_count);
        *spike = self->spikes[at];
        spike->latency_ns /= batch;
    }
    if (point->spike_count > 1) {
        qsort(point->spikes, point->spike_count, sizeof *point->spikes, by_time);
    }
    if (point->interval_ns > point->spec.timeline_ns) {
        wb_warn(&point->warnings, "timeline_merged",
                "intervals of %s would be too many, so its timeline has intervals of %s",
                wb_format_ns((double)point->spec.timeline_ns).text,
                wb_format_ns((double)point->interval_ns).text);
    }
}
