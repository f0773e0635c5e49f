#include "measure/node_recorder.h"

#define LONGEST_LULL_NS (2 * WB_MS)

wb_node_recorder *wb_node_recorder_new(wb_pool *pool, const wb_graph *graph, uint32_t node,
                                       wb_timeline_plan plan, wb_observer_plan observing)
{
    wb_node_recorder *self = wb_pool_alloc(pool, 1, sizeof *self);
    *self = (wb_node_recorder){
        .reading_ns = WB_NEVER,
        .recorders = wb_pool_alloc(pool, graph->topic_count, sizeof(wb_recorder *)),
        .lateness = wb_pool_alloc(pool, graph->topic_count, sizeof(wb_usual)),
        .topic_count = graph->topic_count,
        .period_ns = WB_SECOND};
    for (uint32_t at = 0; at < graph->topic_count; at++) {
        const wb_topic *topic = &graph->topics[at].topic;
        const bool subscribes = wb_topic_has_subscriber(topic, node);
        if (!subscribes && !wb_topic_has_publisher(topic, node)) {
            continue;
        }
        const double rate_hz = topic->rate_hz * topic->publisher_count;
        self->period_ns = WB_MIN(self->period_ns, rate_hz > 0 ? (int64_t)(1e9 / rate_hz) : 0);
        if (subscribes || rate_hz <= 0) {
            self->recorders[at] = wb_recorder_new(pool, plan, at, subscribes);
        }
    }
    observing.period_ns = self->period_ns;
    observing.readers = graph->node_count;
    self->observer = wb_observer_new(pool, &observing);
    return self;
}

void wb_node_recorder_start(const wb_node_recorder *self, int64_t now_ns)
{
    wb_observer_start(self->observer, now_ns);
}

/* Nodes may share a CPU, so one that read its counters straight after a message would hold up the
 * next subscriber. It waits for the lull between two messages. */
static void plan_reading(wb_node_recorder *self, int64_t now_ns)
{
    const int64_t from_ns = WB_MAX(now_ns, self->observer->due_ns);
    const int64_t lull_ns = self->message_ns + WB_MIN(self->period_ns / 2, LONGEST_LULL_NS);
    const int64_t period_ns = WB_MAX(self->period_ns, 1);
    const int64_t periods = (WB_MAX(from_ns - lull_ns, 0) + period_ns - 1) / period_ns;
    self->reading_ns = WB_MIN(self->reading_ns, lull_ns + periods * period_ns);
}

static void note(wb_node_recorder *self, int64_t t_ns, int64_t excess_ns, int64_t now_ns)
{
    const int64_t due_ns = self->observer->due_ns;
    self->message_ns = now_ns;
    wb_observer_note_delay(self->observer, t_ns, excess_ns);
    if (self->observer->due_ns < due_ns || (now_ns >= due_ns && self->reading_ns == WB_NEVER)) {
        plan_reading(self, now_ns);
    }
}

void wb_node_recorder_take(wb_node_recorder *self, uint32_t topic, int64_t t_ns, int64_t now_ns)
{
    note(self, t_ns, wb_recorder_add(self->recorders[topic], t_ns, WB_MAX(now_ns - t_ns, 1)),
         now_ns);
}

void wb_node_recorder_send(wb_node_recorder *self, uint32_t topic, int64_t t_ns, int64_t call_ns,
                           int64_t now_ns)
{
    if (self->recorders[topic] != NULL) {
        wb_recorder_count_sent(self->recorders[topic], t_ns);
    }
    wb_observer_note_send(self->observer, now_ns - call_ns);
    note(self, t_ns, wb_usual_add(&self->lateness[topic], t_ns, now_ns - t_ns), now_ns);
}

void wb_node_recorder_attend(wb_node_recorder *self, int64_t now_ns)
{
    if (now_ns >= self->reading_ns) {
        self->reading_ns = WB_NEVER;
        wb_observer_read(self->observer, now_ns);
    } else if (now_ns >= self->observer->due_ns) {
        plan_reading(self, now_ns);
    }
}

wb_node_timeline *wb_node_recorder_finish(const wb_node_recorder *self, wb_pool *pool)
{
    wb_node_timeline *timeline = wb_observer_finish(self->observer);
    for (size_t at = 0; at < self->topic_count; at++) {
        if (self->recorders[at] != NULL) {
            wb_recorder_finish(self->recorders[at], pool, timeline);
        }
    }
    return timeline;
}
