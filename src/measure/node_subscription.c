#include "measure/node_subscription.h"

#include "base/memory.h"
#include "stats/encoding.h"

#include <stdlib.h>
#include <string.h>

/* A message is told from a duplicate while it is overtaken by fewer than a window of others. That
 * is a minute's worth, within these limits. The upper is for all the publishers together. */
enum { LEAST_WINDOW = 1 << 12, MOST_WINDOWS = 1 << 20, WINDOW_SECONDS = 60 };

/* An unpaced number that is further ahead than this was damaged. */
#define WIDEST_GAP (UINT64_C(1) << 36)

typedef struct wb_source {
    wb_cadence cadence;
    uint64_t next;         /* one past the highest number so far */
    uint64_t *missing;     /* a bit for each number in the window that was passed over */
    int64_t fresh_from_ns; /* the earliest end of an event that no message has been due after */
} wb_source;

static uint64_t window_for(const wb_topic *topic)
{
    uint64_t window = LEAST_WINDOW;
    while (2 * window * topic->publisher_count <= MOST_WINDOWS &&
           (topic->rate_hz <= 0 || (double)window < topic->rate_hz * WINDOW_SECONDS)) {
        window *= 2;
    }
    return window;
}

static wb_status carry_on(wb_subscription *self, const wb_subscription_report *earlier,
                          wb_error *error)
{
    int64_t *fresh_ns = self->counts.fresh_ns;
    if (earlier->next_count != self->topic->publisher_count ||
        earlier->fresh_count != self->counts.fresh_count) {
        return wb_fail(error, WB_FAILED, "the report of the last life is of another graph");
    }
    for (size_t event = 0; event < earlier->fresh_count; event++) {
        fresh_ns[event] = earlier->fresh_ns[event];
    }
    for (size_t place = 0; place < earlier->next_count; place++) {
        self->sources[place].next = earlier->next[place];
    }
    self->counts = *earlier;
    self->counts.fresh_ns = fresh_ns;
    if (earlier->latency[0] == '\0') {
        return WB_OK;
    }
    wb_histogram *samples = wb_histogram_new();
    if (samples == NULL) {
        return wb_fail_memory(error);
    }
    const wb_status status =
        wb_histogram_decode(earlier->latency, strlen(earlier->latency), samples, error);
    for (size_t bucket = 0; bucket < WB_HISTOGRAM_BUCKETS; bucket++) {
        self->low_counts[bucket] = (uint32_t)samples->counts[bucket];
        if (samples->counts[bucket] > UINT32_MAX) {
            self->high_counts[bucket] = (uint32_t)(samples->counts[bucket] >> 32);
        }
    }
    free(samples);
    return status == WB_OK ? WB_OK : WB_FAILED;
}

wb_status wb_subscription_start(wb_subscription *self, const wb_graph *graph,
                                const wb_schedule *schedule, uint32_t topic, int64_t life_end_ns,
                                const wb_subscription_report *earlier, wb_error *error)
{
    const wb_graph_topic *asked = &graph->topics[topic];
    const uint32_t publishers = asked->topic.publisher_count;
    const uint64_t window = window_for(&asked->topic);
    /* In one block, of which only the first half is touched: calloc() maps one this large afresh.
     */
    uint32_t *counts = calloc(2 * (size_t)WB_HISTOGRAM_BUCKETS, sizeof *counts);
    *self =
        (wb_subscription){.counts = {.topic = topic,
                                     .match_ns = WB_NO_TIME,
                                     .fresh_ns = calloc(graph->event_count + 1, sizeof(int64_t)),
                                     .fresh_count = graph->event_count},
                          .expected = WB_ANY_NUMBER,
                          .graph = graph,
                          .topic = &asked->topic,
                          .deadline_ns = asked->deadline_ns > 0 ? asked->deadline_ns : WB_NEVER,
                          .life_end_ns = life_end_ns,
                          .sources = calloc(publishers + 1, sizeof(wb_source)),
                          .missing = wb_alloc_resident(publishers * window / 8),
                          .window = window,
                          .unheard = calloc(graph->event_count + 1, sizeof(uint32_t)),
                          .low_counts = counts};
    if (counts == NULL || self->counts.fresh_ns == NULL || self->sources == NULL ||
        self->missing == NULL || self->unheard == NULL) {
        return wb_fail_memory(error);
    }
    explicit_bzero(counts, WB_HISTOGRAM_BUCKETS * sizeof *counts);
    self->high_counts = counts + WB_HISTOGRAM_BUCKETS;
    for (uint32_t place = 0; place < publishers; place++) {
        self->sources[place] = (wb_source){.cadence = wb_cadence_of(graph, schedule, topic, place),
                                           .missing = self->missing + place * window / 64};
    }
    for (size_t event = 0; event < graph->event_count; event++) {
        self->counts.fresh_ns[event] = WB_NO_TIME;
        self->unheard[event] = publishers;
    }
    return earlier != NULL ? carry_on(self, earlier, error) : WB_OK;
}

void wb_subscription_free(wb_subscription *self)
{
    free(self->counts.fresh_ns);
    free(self->sources);
    free(self->missing);
    free(self->unheard);
    free(self->low_counts);
}

static bool is_plausible(const wb_source *source, uint64_t number, int64_t time_ns)
{
    const wb_cadence *cadence = &source->cadence;
    if (number >= cadence->count) {
        return false;
    }
    return cadence->period_ns > 0 ? time_ns == wb_cadence_due_ns(cadence, (int64_t)number)
                                  : time_ns >= 0 && number < source->next + WIDEST_GAP;
}

static uint64_t *word_of(const wb_subscription *self, const wb_source *source, uint64_t number)
{
    return &source->missing[(number & (self->window - 1)) / 64];
}

/* Says whether the number is new, and remembers it. */
static bool admit(wb_subscription *self, wb_source *source, uint64_t number)
{
    const uint64_t bit = UINT64_C(1) << number % 64;
    uint64_t *word = word_of(self, source, number);
    if (WB_UNLIKELY(number < source->next)) {
        if (source->next - number > self->window || (*word & bit) == 0) {
            return false;
        }
        self->counts.reordered++;
    } else {
        const uint64_t gap = WB_MIN(number - source->next, self->window);
        for (uint64_t missed = number - gap; missed < number; missed++) {
            *word_of(self, source, missed) |= UINT64_C(1) << missed % 64;
        }
        source->next = number + 1;
    }
    *word &= ~bit;
    return true;
}

/* The publisher is fresh again after each event that ended since its last such message. */
static void note_fresh(wb_subscription *self, wb_source *source, int64_t time_ns, int64_t now_ns)
{
    int64_t next_end_ns = WB_NEVER;
    for (size_t event = 0; event < self->graph->event_count; event++) {
        const int64_t end_ns = wb_event_end_ns(&self->graph->events[event]);
        if (end_ns > time_ns) {
            next_end_ns = WB_MIN(next_end_ns, end_ns);
        } else if (end_ns >= source->fresh_from_ns && end_ns < self->life_end_ns &&
                   --self->unheard[event] == 0 && self->counts.fresh_ns[event] == WB_NO_TIME) {
            self->counts.fresh_ns[event] = WB_MAX(now_ns, end_ns);
        }
    }
    source->fresh_from_ns = next_end_ns;
}

wb_arrival wb_subscription_take(wb_subscription *self, uint64_t word, int64_t time_ns,
                                int64_t now_ns)
{
    wb_subscription_report *counts = &self->counts;
    const uint64_t place = word >> WB_NUMBER_BITS;
    const uint64_t number = word & WB_WARM_UP_NUMBER;
    if (WB_UNLIKELY(place >= self->topic->publisher_count ||
                    (number != WB_WARM_UP_NUMBER &&
                     !is_plausible(&self->sources[place], number, time_ns)))) {
        counts->corrupt++;
        return WB_ARRIVAL_BAD;
    }
    if (WB_UNLIKELY(number == WB_WARM_UP_NUMBER)) {
        return WB_ARRIVAL_WARM_UP;
    }
    wb_source *source = &self->sources[place];
    if (WB_UNLIKELY(!admit(self, source, number))) {
        counts->duplicated++;
        return WB_ARRIVAL_BAD;
    }
    const size_t bucket = wb_histogram_bucket(now_ns - time_ns);
    if (WB_UNLIKELY(++self->low_counts[bucket] == 0)) {
        self->high_counts[bucket]++;
    }
    counts->received++;
    counts->late += now_ns - time_ns > self->deadline_ns;
    counts->longest_gap_ns = WB_MAX(counts->longest_gap_ns, now_ns - counts->last_arrival_ns);
    counts->last_arrival_ns = WB_MAX(now_ns, 0);
    if (WB_UNLIKELY(time_ns >= source->fresh_from_ns)) {
        note_fresh(self, source, time_ns, now_ns);
    }
    return WB_ARRIVAL_SAMPLE;
}

/* NULL when memory is short. */
static char *encode_samples(const wb_subscription *self)
{
    wb_histogram *samples = wb_histogram_new();
    if (samples == NULL) {
        return NULL;
    }
    for (size_t bucket = 0; bucket < WB_HISTOGRAM_BUCKETS; bucket++) {
        samples->counts[bucket] =
            (uint64_t)self->high_counts[bucket] << 32 | self->low_counts[bucket];
        samples->total += samples->counts[bucket];
    }
    char *text = wb_histogram_encode(samples);
    free(samples);
    return text;
}

wb_status wb_subscription_make_report(const wb_subscription *self, wb_pool *pool,
                                      wb_subscription_report *report, wb_error *error)
{
    *report = self->counts;
    report->next_count = self->topic->publisher_count;
    report->next = wb_pool_alloc(pool, report->next_count, sizeof *report->next);
    for (size_t place = 0; place < report->next_count; place++) {
        report->next[place] = self->sources[place].next;
    }
    report->fresh_ns = wb_pool_alloc(pool, report->fresh_count, sizeof *report->fresh_ns);
    memcpy(report->fresh_ns, self->counts.fresh_ns, report->fresh_count * sizeof(int64_t));
    report->latency = "";
    if (report->received > 0) {
        char *text = encode_samples(self);
        if (text == NULL) {
            return wb_fail_memory(error);
        }
        report->latency = wb_pool_text(pool, "%s", text);
        free(text);
    }
    return WB_OK;
}
