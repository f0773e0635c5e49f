#include "measure/graph_tally.h"

#include "stats/encoding.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct counting {
    const wb_graph *graph;
    const wb_schedule *schedule;
    const wb_graph_report *const *reports;
    uint32_t number;
    const wb_topic *topic;
    wb_topic_tally *tally;
    wb_histogram *sum;
    wb_histogram *part;
    wb_error *error;
} counting;

static void note_given(const counting *self, wb_qos given)
{
    if (given.reliability != self->topic->qos.reliability) {
        self->tally->given.reliability = given.reliability;
    }
    if (given.depth != self->topic->qos.depth) {
        self->tally->given.depth = given.depth;
    }
}

static const wb_subscription_report *subscription_at(const counting *self, uint32_t place)
{
    return wb_report_subscription(self->reports[self->topic->subscribers[place]], self->number);
}

/* How many restarts the round has for that node. */
static uint32_t restarts_of(const wb_graph *graph, uint32_t node)
{
    uint32_t restarts = 0;
    for (size_t at = 0; at < graph->event_count; at++) {
        restarts += graph->events[at].kind == WB_EVENT_RESTART && graph->events[at].target == node;
    }
    return restarts;
}

static uint64_t furthest_heard(const counting *self, uint32_t publisher)
{
    uint64_t furthest = 0;
    for (uint32_t place = 0; place < self->topic->subscriber_count; place++) {
        const wb_subscription_report *heard = subscription_at(self, place);
        if (heard != NULL && publisher < heard->next_count) {
            furthest = WB_MAX(furthest, heard->next[publisher]);
        }
    }
    return furthest;
}

static wb_status count_publisher(const counting *self, uint32_t place)
{
    const uint32_t node = self->topic->publishers[place];
    const wb_graph_report *report = self->reports[node];
    const wb_publication_report *publication = wb_report_publication(report, self->number);
    uint64_t sent = 0;
    if (publication != NULL) {
        sent = publication->sent;
        note_given(self, publication->given);
    }
    if (publication == NULL || report->restarts < restarts_of(self->graph, node)) {
        const uint64_t heard = furthest_heard(self, place);
        sent = WB_MAX(sent, heard);
    }
    const uint64_t count = wb_cadence_of(self->graph, self->schedule, self->number, place).count;
    /* A publisher may hear of an interrupt only after its time. */
    if (sent > count && self->schedule->cut_ns == 0) {
        return wb_fail(self->error, WB_FAILED,
                       "%s sent %" PRIu64 " messages, but only %" PRIu64 " were due",
                       self->graph->nodes[node].name, sent, count);
    }
    const uint64_t due = count == WB_ANY_NUMBER ? sent : WB_MAX(sent, count);
    self->tally->published += due;
    self->tally->unsent += due - sent;
    return WB_OK;
}

static double per_second(uint64_t count, int64_t elapsed_ns)
{
    return elapsed_ns > 0 ? (double)count * 1e9 / (double)elapsed_ns : 0;
}

static void add_deliveries(wb_deliveries *sum, const wb_deliveries *part)
{
    sum->sent += part->sent;
    sum->received += part->received;
    sum->lost += part->lost;
    sum->missed_deadline += part->missed_deadline;
    sum->reordered += part->reordered;
    sum->unworked += part->unworked;
    sum->duplicated += part->duplicated;
    sum->corrupt += part->corrupt;
}

/* Leaves the report's samples in `part`. */
static wb_status read_samples(const counting *self, const wb_subscription_report *report)
{
    wb_histogram_clear(self->part);
    if (report->latency[0] != '\0' && wb_histogram_decode(report->latency, strlen(report->latency),
                                                          self->part, self->error) != WB_OK) {
        return WB_FAILED;
    }
    const uint64_t left = self->tally->published - self->tally->unsent;
    if (report->received > left || report->received != self->part->total ||
        report->late > report->received) {
        return wb_fail(self->error, WB_FAILED,
                       "it received %" PRIu64 " of %" PRIu64 " messages, with %" PRIu64
                       " samples and %" PRIu64 " late",
                       report->received, left, self->part->total, report->late);
    }
    return WB_OK;
}

static void note_recovery(const counting *self, const wb_subscription_report *report)
{
    for (size_t event = 0; event < self->graph->event_count; event++) {
        int64_t *recovery_ns = &self->tally->recovery_ns[event];
        if (event >= report->fresh_count || report->fresh_ns[event] == WB_NO_TIME) {
            *recovery_ns = WB_NO_TIME;
        } else if (*recovery_ns != WB_NO_TIME) {
            const int64_t end_ns = wb_event_end_ns(&self->graph->events[event]);
            *recovery_ns = WB_MAX(*recovery_ns, report->fresh_ns[event] - end_ns);
        }
    }
}

/* A paced topic sends a whole number of messages, so its rate is over that many periods. */
static int64_t offered_ns(const counting *self)
{
    const wb_cadence cadence = wb_cadence_of(self->graph, self->schedule, self->number, 0);
    return cadence.period_ns > 0 && self->schedule->count == 0
               ? llround((double)cadence.count * cadence.period_ns)
               : wb_schedule_span_ns(self->schedule, self->topic);
}

static wb_status count_subscriber(const counting *self, uint32_t place)
{
    wb_topic_tally *tally = self->tally;
    const uint32_t node = self->topic->subscribers[place];
    const wb_subscription_report silent = {
        .given = self->topic->qos, .latency = "", .match_ns = WB_NO_TIME};
    const wb_subscription_report *report = subscription_at(self, place);
    report = report != NULL ? report : &silent;
    if (read_samples(self, report) != WB_OK) {
        wb_error_prefix(self->error, "the report of %s", self->graph->nodes[node].name);
        return WB_FAILED;
    }
    const int64_t span_ns = wb_schedule_span_ns(self->schedule, self->topic);
    const int64_t elapsed_ns = WB_MAX(offered_ns(self), report->last_arrival_ns);
    const uint64_t lost = tally->published - report->received;
    tally->subscribers[place] = (wb_subscriber_tally){
        .node = node,
        .reported = report != &silent,
        .deliveries = {.sent = tally->published,
                       .received = report->received,
                       .lost = lost,
                       .missed_deadline = lost + report->late,
                       .reordered = report->reordered,
                       .unworked = report->unworked,
                       .duplicated = report->duplicated,
                       .corrupt = report->corrupt,
                       .per_second = per_second(report->received, elapsed_ns)},
        .latency = report->latency,
        .p50_ns = wb_histogram_percentile(self->part, 50),
        .p99_ns = wb_histogram_percentile(self->part, 99),
        .max_ns = wb_histogram_max(self->part),
        .match_ns = report->match_ns,
        .longest_gap_ns = WB_MAX(report->longest_gap_ns, span_ns - report->last_arrival_ns)};
    add_deliveries(&tally->deliveries, &tally->subscribers[place].deliveries);
    tally->elapsed_ns = WB_MAX(tally->elapsed_ns, elapsed_ns);
    wb_histogram_add(self->sum, self->part);
    note_given(self, report->given);
    note_recovery(self, report);
    return WB_OK;
}

static wb_status count_all(const counting *self)
{
    for (uint32_t place = 0; place < self->topic->publisher_count; place++) {
        WB_TRY(count_publisher(self, place));
    }
    for (uint32_t place = 0; place < self->topic->subscriber_count; place++) {
        WB_TRY(count_subscriber(self, place));
    }
    wb_deliveries *deliveries = &self->tally->deliveries;
    deliveries->per_second = per_second(deliveries->received, self->tally->elapsed_ns);
    return WB_OK;
}

wb_status wb_graph_tally_topic(wb_pool *pool, const wb_graph *graph, const wb_schedule *schedule,
                               const wb_graph_report *const *reports, uint32_t topic,
                               wb_topic_tally *tally, wb_histogram *latency, wb_error *error)
{
    const wb_topic *asked = &graph->topics[topic].topic;
    *tally = (wb_topic_tally){
        .given = asked->qos,
        .subscribers = wb_pool_alloc(pool, asked->subscriber_count, sizeof(wb_subscriber_tally)),
        .subscriber_count = asked->subscriber_count,
        .recovery_ns = wb_pool_alloc(pool, graph->event_count, sizeof(int64_t))};
    wb_histogram_clear(latency);
    const counting self = {.graph = graph,
                           .schedule = schedule,
                           .reports = reports,
                           .number = topic,
                           .topic = asked,
                           .tally = tally,
                           .sum = latency,
                           .part = wb_histogram_new(),
                           .error = error};
    const wb_status status = self.part != NULL ? count_all(&self) : wb_fail_memory(error);
    free(self.part);
    return status;
}
