#include "measure/observer.h"

#include "base/clock.h"
#include "host/facts.h"

#include <string.h>

#define EVERY_NS (10 * WB_MS)
/* Where messages leave no room for a reading, each one delays a few of them. */
#define CROWDED_EVERY_NS (250 * WB_MS)
#define LONGEST_PATIENCE_NS (100 * WB_MS)
/* What such events are taken to weigh, against the windows that have times. */
#define REPAIR_WEIGHT_NS (10 * WB_MS)
#define FAULT_WEIGHT_NS (2 * WB_US)
#define INTERRUPT_WEIGHT_NS (5 * WB_US)
#define QUICKEST_FAULT_NS 250

enum { MOST_WINDOWS = 512, COSTS_PER_PERIOD = 4, COSTS_PER_WINDOW = 100, COST_TRIALS = 4 };

static void pass_text(void *context, const char *key, const char *value)
{
    (void)context, (void)key, (void)value;
}

static void pass_number(void *context, const char *key, int64_t value)
{
    (void)context, (void)key, (void)value;
}

static void take_counter(void *context, const char *key, uint64_t value)
{
    int64_t *repairs = context;
    *repairs = strcmp(key, "repairs") == 0 ? WB_MAX(*repairs, 0) + (int64_t)value : *repairs;
}

/* `repairs` is -1 when the transport does not count them. */
static wb_window read_totals(const wb_observer *self)
{
    wb_window now = {.repairs = -1};
    wb_counters_read_thread(self->files, &now.gained);
    if (self->report.reads_cpus) {
        wb_counters_read_cpus(self->files, &now.gained);
    }
    if (self->reads_repairs && self->plan.describe != NULL) {
        self->plan.describe(self->plan.endpoint,
                            &(wb_describer){&now.repairs, pass_text, pass_number, take_counter});
    }
    return now;
}

static int64_t time_reading(const wb_observer *self)
{
    int64_t least_ns = INT64_MAX;
    for (int trial = 0; trial < COST_TRIALS; trial++) {
        const int64_t start = wb_now_ns();
        read_totals(self);
        const int64_t took_ns = wb_now_ns() - start;
        least_ns = WB_MIN(least_ns, took_ns);
    }
    return least_ns * (int64_t)self->plan.readers;
}

void wb_observer_calibrate(wb_observer *self)
{
    const int64_t period_ns = self->plan.period_ns;
    self->report.reads_cpus = true;
    self->reads_repairs = true;
    const wb_window first = read_totals(self);
    self->reads_repairs = first.repairs >= 0;
    self->report.is_guest = first.gained.steal_ns > 0;
    const wb_sysfs_value hypervisor = wb_host_hypervisor();
    self->report.hides_steal =
        !self->report.is_guest && hypervisor.present && strcmp(hypervisor.text, "none") != 0;
    self->cost_ns = time_reading(self);
    if (COSTS_PER_PERIOD * self->cost_ns > period_ns) {
        self->report.reads_cpus = false;
        self->cost_ns = time_reading(self);
    }
    self->every_ns = COSTS_PER_PERIOD * self->cost_ns > period_ns ? CROWDED_EVERY_NS : EVERY_NS;
    self->every_ns = WB_MAX(self->every_ns, COSTS_PER_WINDOW * self->cost_ns +
                                                WB_COSTS_BETWEEN_READINGS * self->plan.trip_ns);
    self->cost_ns += self->plan.trip_ns;
}

wb_observer *wb_observer_new(wb_pool *pool, const wb_observer_plan *plan)
{
    const int64_t period_ns = plan->period_ns;
    wb_observer *self = wb_pool_alloc(pool, 1, sizeof *self);
    *self =
        (wb_observer){.files = wb_counters_open(pool, ""),
                      .plan = *plan,
                      .patience_ns = WB_MIN(WB_MAX(2 * period_ns, WB_MS), LONGEST_PATIENCE_NS),
                      .weights_ns = wb_pool_alloc(pool, MOST_WINDOWS, sizeof(int64_t)),
                      .report = {.windows = wb_pool_alloc(pool, MOST_WINDOWS, sizeof(wb_window)),
                                 .may_sleep = plan->may_sleep}};
    explicit_bzero(self->weights_ns, MOST_WINDOWS * sizeof(int64_t));
    explicit_bzero(self->report.windows, MOST_WINDOWS * sizeof(wb_window));
    wb_observer_calibrate(self);
    wb_observer_start(self, 0);
    return self;
}

static void begin_window(wb_observer *self, wb_window totals, int64_t now_ns)
{
    self->last = totals;
    self->last.to_ns = now_ns;
    self->delay_ns = self->sending_ns = 0;
    self->due_ns = now_ns + self->every_ns;
}

void wb_observer_start(wb_observer *self, int64_t now_ns)
{
    self->report.window_count = self->quiet_count = self->lightest = 0;
    self->report.forgotten_ns = 0;
    begin_window(self, read_totals(self), now_ns);
    self->first_threads_ns = self->last.gained.other_threads_ns;
}

/* What that counter gains in so long, by the median of the latest quiet windows. */
static int64_t usual_gain(const wb_observer *self, size_t offset, int64_t span_ns)
{
    double rates[WB_QUIET_WINDOWS];
    for (size_t at = 0; at < WB_QUIET_WINDOWS; at++) {
        const wb_counters *gained = &self->quiet[at];
        int64_t gain;
        memcpy(&gain, (const char *)gained + offset, sizeof gain);
        rates[at] = at < self->quiet_count ? (double)gain / (double)WB_MAX(gained->span_ns, 1) : 0;
    }
    const double lower = WB_MIN(rates[0], rates[1]);
    const double upper = WB_MAX(rates[0], rates[1]);
    return (int64_t)(WB_MAX(lower, WB_MIN(upper, rates[2])) * (double)span_ns + 0.5);
}

/* How much of a hold-up the window could explain. */
static int64_t weigh(const wb_window *window, bool may_sleep)
{
    const wb_counters *gained = &window->gained;
    return WB_MAX(gained->queued_ns - window->usual_queued_ns, 0) + gained->throttled_ns +
           gained->steal_ns +
           (gained->sleeps == 0 || !may_sleep ? wb_window_missing_ns(window) : 0) +
           WB_MAX(gained->minor_faults - window->usual_faults, 0) * FAULT_WEIGHT_NS +
           WB_MAX(gained->interrupts - window->usual_interrupts, 0) * INTERRUPT_WEIGHT_NS +
           (window->repairs + gained->major_faults + gained->stops) * REPAIR_WEIGHT_NS +
           window->sending_ns;
}

static void keep(wb_observer *self, const wb_window *window, int64_t weight_ns)
{
    wb_node_timeline *report = &self->report;
    const bool full = report->window_count == MOST_WINDOWS;
    if (full) {
        const int64_t lightest_ns = self->weights_ns[self->lightest];
        report->forgotten_ns = WB_MAX(report->forgotten_ns, WB_MIN(weight_ns, lightest_ns));
        if (weight_ns <= lightest_ns) {
            return;
        }
    }
    const size_t place = full ? self->lightest : report->window_count++;
    report->windows[place] = *window;
    self->weights_ns[place] = weight_ns;
    for (size_t at = 0; report->window_count == MOST_WINDOWS && at < MOST_WINDOWS; at++) {
        self->lightest =
            self->weights_ns[at] < self->weights_ns[self->lightest] ? at : self->lightest;
    }
}

void wb_observer_read(wb_observer *self, int64_t now_ns)
{
    /* A hold-up during the reading belongs to this window. */
    const int64_t began = wb_now_ns();
    const wb_window totals = read_totals(self);
    now_ns += totals.gained.span_ns - began;
    wb_window window = {.from_ns = self->last.to_ns,
                        .to_ns = now_ns,
                        .repairs = WB_MAX(totals.repairs - WB_MAX(self->last.repairs, 0), 0),
                        .sending_ns = self->sending_ns};
#define SUBTRACT(name) window.gained.name = WB_MAX(totals.gained.name - self->last.gained.name, 0);
    WB_COUNTERS(SUBTRACT)
#undef SUBTRACT
    const int64_t span_ns = window.gained.span_ns;
    window.usual_queued_ns =
        usual_gain(self, offsetof(wb_counters, queued_ns), WB_MAX(span_ns - self->delay_ns, 0));
    window.usual_faults = usual_gain(self, offsetof(wb_counters, minor_faults), span_ns);
    window.usual_interrupts = usual_gain(self, offsetof(wb_counters, interrupts), span_ns);
    const int64_t weight_ns = weigh(&window, self->plan.may_sleep);
    /* A short window says little about rates, nor does one that is mostly a hold-up. */
    if (2 * span_ns >= self->every_ns &&
        4 * WB_MAX(self->delay_ns, window.gained.queued_ns) < span_ns) {
        wb_counters *quiet = &self->quiet[self->quiet_count++ % WB_QUIET_WINDOWS];
        *quiet = window.gained;
        /* Faults that come in bursts, each with its delay, must not come to seem usual. */
        quiet->minor_faults = WB_MAX(quiet->minor_faults - self->delay_ns / QUICKEST_FAULT_NS, 0);
    }
    keep(self, &window, WB_MAX(weight_ns, self->delay_ns));
    begin_window(self, totals, now_ns);
}

wb_node_timeline *wb_observer_finish(wb_observer *self)
{
    wb_observer_read(self, self->last.to_ns + wb_now_ns() - self->last.gained.span_ns);
    /* The two clocks are read one after the other, so they differ a little even without threads. */
    self->report.has_threads = self->last.gained.other_threads_ns - self->first_threads_ns > WB_MS;
    wb_counters_close(self->files);
    return &self->report;
}
