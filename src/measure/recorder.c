#include "measure/recorder.h"

#include <string.h>

enum { STEPS_PER_USUAL = 32 };

int64_t wb_usual_add(wb_usual *usual, int64_t t_ns, int64_t delay_ns)
{
    const int64_t before_ns = usual->ns;
    const bool slow = delay_ns > wb_spike_threshold_ns(before_ns);
    const int64_t step_ns = before_ns / STEPS_PER_USUAL + 1;
    if (WB_UNLIKELY(before_ns == 0 || delay_ns < before_ns / 4)) {
        usual->ns = WB_MAX(WB_MAX(delay_ns, before_ns / 2), 1);
    } else if (!slow || t_ns >= usual->slow_until_ns) {
        /* The queue behind a stall counts once, or it would soon seem usual. */
        usual->ns += delay_ns >= before_ns ? step_ns : -step_ns;
    }
    if (WB_LIKELY(!slow)) {
        return 0;
    }
    usual->slow_until_ns = WB_MAX(usual->slow_until_ns, t_ns + delay_ns);
    return delay_ns - before_ns;
}

static void *resident(wb_pool *pool, size_t count, size_t size)
{
    void *block = wb_pool_alloc(pool, count, size);
    explicit_bzero(block, count * size);
    return block;
}

wb_recorder *wb_recorder_new(wb_pool *pool, wb_timeline_plan plan, uint32_t topic, bool samples)
{
    wb_recorder *self = resident(pool, 1, sizeof *self);
    self->plan = plan;
    self->plan.intervals = (uint32_t)wb_clamp(plan.intervals, 2, WB_MAX_INTERVALS + 1);
    self->topic = topic;
    self->intervals = resident(pool, self->plan.intervals, sizeof *self->intervals);
    if (samples) {
        self->bins = resident(pool, self->plan.intervals, WB_FINE_BINS * sizeof *self->bins);
    }
    self->current = self->intervals;
    self->current_from_ns = -(plan.offset_ns % plan.interval_ns);
    return self;
}

static size_t bytes_held(const wb_recorder *self)
{
    const size_t bins = self->bins != NULL ? WB_FINE_BINS * sizeof *self->bins : 0;
    return sizeof *self + self->plan.intervals * (sizeof *self->intervals + bins);
}

static uint64_t *bins_of(const wb_recorder *self, const wb_recorded_interval *interval)
{
    return self->bins + (interval - self->intervals) * WB_FINE_BINS;
}

static void move_into(const wb_recorder *self, wb_recorded_interval *to, wb_recorded_interval *from)
{
    if (from->n > 0) {
        for (uint32_t bin = wb_fine_bin(from->min_ns); bin <= wb_fine_bin(from->max_ns); bin++) {
            bins_of(self, to)[bin] += bins_of(self, from)[bin];
            bins_of(self, from)[bin] = 0;
        }
        to->min_ns = to->n > 0 ? WB_MIN(to->min_ns, from->min_ns) : from->min_ns;
        to->max_ns = WB_MAX(to->max_ns, from->max_ns);
    }
    to->n += from->n;
    to->sent += from->sent;
    *from = (wb_recorded_interval){0};
}

/* Intervals keep to the point's time, so that those of all rounds line up. */
static void merge_pairs(wb_recorder *self)
{
    const size_t odd = (size_t)(self->plan.offset_ns / self->plan.interval_ns % 2);
    for (size_t at = 1 + odd; at < self->plan.intervals; at++) {
        move_into(self, &self->intervals[(at + odd) / 2], &self->intervals[at]);
    }
    self->plan.interval_ns *= 2;
}

static void seek(wb_recorder *self, int64_t t_ns)
{
    const wb_timeline_plan *plan = &self->plan;
    for (;; merge_pairs(self)) {
        const int64_t lead_ns = plan->offset_ns % plan->interval_ns;
        const int64_t index = (WB_MAX(t_ns, 0) + lead_ns) / plan->interval_ns;
        if (index < plan->intervals) {
            self->current = &self->intervals[index];
            self->current_from_ns = index * plan->interval_ns - lead_ns;
            return;
        }
    }
}

static inline wb_recorded_interval *interval_at(wb_recorder *self, int64_t t_ns)
{
    if (WB_UNLIKELY((uint64_t)(t_ns - self->current_from_ns) >= (uint64_t)self->plan.interval_ns)) {
        seek(self, t_ns);
    }
    self->latest_ns = WB_MAX(self->latest_ns, t_ns);
    return self->current;
}

void wb_recorder_count_sent(wb_recorder *self, int64_t t_ns)
{
    interval_at(self, t_ns)->sent++;
}

static int64_t mildest_ns(const wb_recorder *self)
{
    return self->stall_count < WB_MAX_SPIKES ? 0 : self->stalls[self->mildest].latency_ns;
}

static void close_stall(wb_recorder *self)
{
    if (self->open.latency_ns > mildest_ns(self)) {
        const bool full = self->stall_count == WB_MAX_SPIKES;
        self->stalls[full ? self->mildest : self->stall_count++] = self->open;
        for (size_t at = 0; self->stall_count == WB_MAX_SPIKES && at < WB_MAX_SPIKES; at++) {
            self->mildest = self->stalls[at].latency_ns < mildest_ns(self) ? at : self->mildest;
        }
    }
    self->open = (wb_stall){0};
}

static void add_slow(wb_recorder *self, int64_t t_ns, int64_t latency_ns)
{
    wb_stall *open = &self->open;
    if (open->samples == 0 || t_ns >= open->to_ns) {
        close_stall(self);
        open->from_ns = t_ns;
    }
    open->from_ns = WB_MIN(open->from_ns, t_ns);
    open->to_ns = WB_MAX(open->to_ns, t_ns + latency_ns);
    open->samples++;
    if (latency_ns > open->latency_ns) {
        open->t_ns = t_ns;
        open->latency_ns = latency_ns;
    }
}

int64_t wb_recorder_add(wb_recorder *self, int64_t t_ns, int64_t latency_ns)
{
    wb_recorded_interval *interval = interval_at(self, t_ns);
    bins_of(self, interval)[wb_fine_bin(latency_ns)]++;
    interval->min_ns = interval->n++ > 0 ? WB_MIN(interval->min_ns, latency_ns) : latency_ns;
    interval->max_ns = WB_MAX(interval->max_ns, latency_ns);
    const int64_t excess_ns = wb_usual_add(&self->usual, t_ns, latency_ns);
    if (WB_UNLIKELY(excess_ns > 0)) {
        add_slow(self, t_ns, latency_ns);
        return latency_ns >= mildest_ns(self) ? excess_ns : 0;
    }
    return 0;
}

void wb_recorder_finish(wb_recorder *self, wb_pool *pool, wb_node_timeline *timeline)
{
    close_stall(self);
    const wb_timeline_plan *plan = &self->plan;
    size_t count = 0;
    for (uint32_t at = 0; at < plan->intervals; at++) {
        wb_recorded_interval interval = self->intervals[at];
        interval.t_ns = (plan->offset_ns / plan->interval_ns + at) * plan->interval_ns;
        if (interval.n > 0) {
            interval.first_bin = wb_fine_bin(interval.min_ns);
            interval.bins = bins_of(self, &self->intervals[at]) + interval.first_bin;
            interval.bin_count = wb_fine_bin(interval.max_ns) - interval.first_bin + 1;
        }
        if (interval.n > 0 || interval.sent > 0) {
            self->intervals[count++] = interval;
        }
    }
    timeline->bytes += bytes_held(self);
    *WB_APPEND(pool, timeline->recordings, timeline->recording_count) =
        (wb_recording){.topic = self->topic,
                       .interval_ns = plan->interval_ns,
                       .latest_ns = self->latest_ns,
                       .intervals = self->intervals,
                       .interval_count = count,
                       .stalls = self->stalls,
                       .stall_count = self->stall_count};
}
