#include "controller/topic.h"

#include "controller/timeline_rounds.h"
#include "measure/graph_tally.h"
#include "stats/encoding.h"
#include "stats/robust.h"

/* A node that misses this small a part of a round spoils its figures. */
enum { LATE_START_PARTS = 20 };

/* One figure of each round that has it. */
typedef struct figures {
    double *items;
    size_t count;
} figures;

typedef struct subscriber_sums {
    wb_subscriber counts;
    wb_texts latencies; /* each round's, encoded: a histogram for each would take gigabytes */
    figures match_ns;
} subscriber_sums;

typedef struct node_sums {
    wb_node_usage usage;
    wb_cpu_sum cpu;
} node_sums;

struct wb_topic_sums {
    subscriber_sums *subscribers;
    size_t subscriber_count;
    wb_event *events;
    figures *recoveries_ns; /* for each event, as is the next */
    size_t *event_rounds;
    size_t event_count;
    uint64_t unworked;
    int64_t late_start_ns; /* the worst */
    const char *late_starter;
    node_sums *nodes; /* only the first topic has them */
    size_t node_count;
};

static void add_figure(wb_pool *pool, figures *all, int64_t ns)
{
    if (ns != WB_NO_TIME) {
        *WB_APPEND(pool, all->items, all->count) = (double)WB_MAX(ns, 1);
    }
}

static const char *copy(wb_pool *pool, const char *text)
{
    return wb_pool_text(pool, "%s", text);
}

static bool is_on(const wb_topic *topic, uint32_t node)
{
    return wb_topic_has_publisher(topic, node) || wb_topic_has_subscriber(topic, node);
}

static bool touches(const wb_graph *graph, const wb_graph_event *event, const wb_topic *topic)
{
    if (event->kind == WB_EVENT_RESTART) {
        return is_on(topic, (uint32_t)event->target);
    }
    bool sides[2] = {false};
    for (uint32_t node = 0; node < graph->node_count; node++) {
        sides[graph->nodes[node].host == event->target] |= is_on(topic, node);
    }
    return sides[0] && sides[1];
}

static void start_sums(wb_measurement *self, const wb_graph *graph, const wb_topic *topic)
{
    wb_pool *pool = self->pool;
    wb_topic_sums *sums = self->topic = wb_pool_alloc(pool, 1, sizeof *sums);
    for (uint32_t at = 0; at < topic->publisher_count; at++) {
        wb_texts_add(pool, &self->point.from, graph->nodes[topic->publishers[at]].name);
    }
    for (uint32_t at = 0; at < topic->subscriber_count; at++) {
        WB_APPEND(pool, sums->subscribers, sums->subscriber_count)->counts.node =
            copy(pool, graph->nodes[topic->subscribers[at]].name);
    }
    for (const wb_graph_event *event = graph->events; event < graph->events + graph->event_count;
         event++) {
        const bool restart = event->kind == WB_EVENT_RESTART;
        *WB_APPEND(pool, sums->events, sums->event_count) =
            (wb_event){.at_ns = event->at_ns,
                       .restart = restart ? graph->nodes[event->target].name : "",
                       .cut = restart ? "" : graph->hosts[event->target].name,
                       .for_ns = event->for_ns,
                       .unrelated = !touches(graph, event, topic)};
    }
    sums->recoveries_ns = wb_pool_alloc(pool, sums->event_count, sizeof(figures));
    sums->event_rounds = wb_pool_alloc(pool, sums->event_count, sizeof(size_t));
    self->point.timed_batch = 1;
    self->point.timed =
        topic->rate_hz > 0
            ? "one way, from when each message was due until a subscriber has read it"
            : "one way, from the send until a subscriber has read the message";
}

static const char *qos_in_words(wb_pool *pool, wb_qos qos)
{
    const char *kind = qos.reliability == WB_RELIABLE ? "reliable" : "best effort";
    return qos.depth > 0 ? wb_pool_text(pool, "%s with a depth of %u", kind, qos.depth)
                         : wb_pool_text(pool, "%s with no depth", kind);
}

static void add_subscribers(wb_measurement *self, const wb_topic_tally *tally)
{
    for (size_t at = 0; at < tally->subscriber_count; at++) {
        const wb_subscriber_tally *round = &tally->subscribers[at];
        subscriber_sums *sums = &self->topic->subscribers[at];
        sums->counts.received += round->deliveries.received;
        sums->counts.lost += round->deliveries.lost;
        sums->counts.missed_deadline += round->deliveries.missed_deadline;
        sums->counts.longest_gap_ns =
            WB_MAX(sums->counts.longest_gap_ns, (double)round->longest_gap_ns);
        add_figure(self->pool, &sums->match_ns, round->match_ns);
        if (round->latency[0] != '\0') {
            wb_texts_add(self->pool, &sums->latencies, round->latency);
        }
    }
}

/* An event that an interrupt left no time to recover from says nothing. */
static void add_events(wb_measurement *self, const wb_graph *graph, const wb_schedule *schedule,
                       const wb_topic_tally *tally)
{
    wb_topic_sums *sums = self->topic;
    for (size_t at = 0; at < graph->event_count; at++) {
        if (tally->recovery_ns[at] != WB_NO_TIME || schedule->cut_ns == 0) {
            sums->event_rounds[at]++;
            add_figure(self->pool, &sums->recoveries_ns[at], tally->recovery_ns[at]);
        }
    }
}

/* Whether messages that the transport accepted and promised to deliver were still missing. */
static bool fell_silent(const wb_topic_sums *sums, const wb_topic_tally *tally)
{
    bool explained = tally->given.reliability != WB_RELIABLE || tally->given.depth > 0;
    for (size_t at = 0; at < sums->event_count; at++) {
        explained |= sums->events[at].restart[0] != '\0' && !sums->events[at].unrelated;
    }
    for (size_t at = 0; at < tally->subscriber_count; at++) {
        explained |= !tally->subscribers[at].reported;
    }
    return !explained && tally->deliveries.lost > tally->unsent * tally->subscriber_count;
}

static void add_tally(wb_measurement *self, const wb_topic *topic, const wb_topic_tally *tally,
                      const wb_histogram *latency)
{
    wb_point *point = &self->point;
    const wb_deliveries *got = &tally->deliveries;
    point->published += tally->published;
    point->unsent += tally->unsent;
    point->sent += got->sent;
    point->received += got->received;
    point->missed_deadline += got->missed_deadline;
    self->topic->unworked += got->unworked;
    wb_fields_add_number(self->pool, &point->counters, "reordered", (double)got->reordered);
    wb_fields_add_number(self->pool, &point->counters, "duplicated", (double)got->duplicated);
    wb_fields_add_number(self->pool, &point->counters, "corrupt", (double)got->corrupt);
    add_subscribers(self, tally);
    wb_round *round = WB_APPEND(self->pool, point->rounds, point->round_count);
    *round = (wb_round){.sent = got->sent,
                        .received = got->received,
                        .missed_deadline = got->missed_deadline,
                        .elapsed_ns = tally->elapsed_ns,
                        .own.messages_per_sec = got->per_second / topic->subscriber_count};
    if (latency->total > 0) {
        wb_mixture **sum = &self->own.latency;
        *sum = *sum != NULL ? *sum : wb_pool_alloc(self->pool, 1, sizeof **sum);
        wb_mixture_add(*sum, latency, 1, point->interrupted);
    }
    /* An unpaced round is judged by its rate: its latency is that of a full queue. */
    if (topic->rate_hz > 0) {
        round->own.p50_ns = (double)wb_histogram_percentile(latency, 50);
        round->own.p99_ns = (double)wb_histogram_percentile(latency, 99);
        round->own.p999_ns = (double)wb_histogram_percentile(latency, 99.9);
    }
    if (tally->given.reliability != topic->qos.reliability ||
        tally->given.depth != topic->qos.depth) {
        wb_warn(&point->warnings, "qos", "it asks for %s, but %s gives %s",
                qos_in_words(self->pool, topic->qos), point->spec.transport,
                qos_in_words(self->pool, tally->given));
    }
    if (fell_silent(self->topic, tally)) {
        wb_warn(&point->warnings, "undelivered",
                "the topic is reliable, but some messages had not arrived when wirebench stopped "
                "waiting; they count as lost, so the percentiles may be too low");
    }
    if (got->corrupt > 0) {
        wb_measurement_close(self, WB_POINT_INVALID,
                             wb_pool_text(self->pool, "%s messages arrived damaged",
                                          wb_format_count(got->corrupt).text));
    }
}

static wb_cpu_sum cpu_of(const wb_node_report *report)
{
    const wb_graph_report *own = report->graph;
    return (wb_cpu_sum){.ns = (double)(own != NULL ? own->cpu_ns : report->cpu_ns),
                        .span_ns = (double)(own != NULL ? own->cpu_span_ns : report->cpu_span_ns)};
}

static void add_usage_to_round(wb_round *round, const wb_exchange *exchange)
{
    for (const wb_round_node *node = exchange->nodes; node < exchange->nodes + exchange->node_count;
         node++) {
        if (node->report != NULL) {
            round->cpu_ns += cpu_of(node->report).ns;
            round->peak_rss_bytes = WB_MAX(round->peak_rss_bytes, node->report->peak_rss_bytes);
        }
    }
}

/* A node cannot have waited for the graph's own processes for longer than those ran. */
static wb_cpu_wait wait_for_other_work(const wb_exchange *exchange, const wb_round_node *waiter)
{
    wb_cpu_wait wait = waiter->report->cpu_wait;
    for (const wb_round_node *node = exchange->nodes; node < exchange->nodes + exchange->node_count;
         node++) {
        if (node != waiter && node->agent == waiter->agent && node->report != NULL) {
            const wb_cpu_sum cpu = cpu_of(node->report);
            wait.queued_ns -= (int64_t)(cpu.ns / WB_MAX(cpu.span_ns, 1) * (double)wait.span_ns);
        }
    }
    wait.queued_ns = WB_MAX(wait.queued_ns, 0);
    return wait;
}

static void note_start(wb_measurement *self, const wb_round_node *node)
{
    const wb_graph_report *report = node->report->graph;
    if (report != NULL && report->late_start_ns > self->topic->late_start_ns &&
        report->late_start_ns * LATE_START_PARTS > report->cpu_span_ns) {
        self->topic->late_start_ns = report->late_start_ns;
        self->topic->late_starter = copy(self->pool, node->name);
    }
}

/* What the nodes on this topic said of themselves, and what became of any node. */
static void add_nodes(wb_measurement *self, const wb_topic *topic, const wb_exchange *exchange)
{
    wb_cpu_wait worst = {0};
    for (const wb_round_node *node = exchange->nodes; node < exchange->nodes + exchange->node_count;
         node++) {
        const uint32_t number = node->job.in_graph->node;
        if (node->failure != NULL) {
            wb_warn(&self->point.warnings, "node_failed", "%s %s", node->name, node->failure);
        }
        if (node->report != NULL && node->job.service) {
            wb_measurement_add_service(self, node->report);
        } else if (node->report != NULL && is_on(topic, number)) {
            const wb_cpu_wait cpu =
                self->shares_cpu ? wait_for_other_work(exchange, node) : node->report->cpu_wait;
            note_start(self, node);
            wb_measurement_add_description(self, WB_INITIATOR, node->report);
            worst = cpu.queued_ns + cpu.throttled_ns >= worst.queued_ns + worst.throttled_ns
                        ? cpu
                        : worst;
        }
    }
    wb_cpu_wait_add(&self->cpu_wait[0], worst);
}

static void add_usage(wb_measurement *first, const wb_graph *graph, const wb_exchange *exchange)
{
    wb_topic_sums *sums = first->topic;
    for (size_t at = 0; at < exchange->node_count; at++) {
        const wb_round_node *node = &exchange->nodes[at];
        const wb_node_report *report = node->report;
        if (at == sums->node_count) {
            WB_APPEND(first->pool, sums->nodes, sums->node_count)->usage = (wb_node_usage){
                .transport = first->point.spec.transport,
                .node = node->job.service ? "" : copy(first->pool, node->name),
                .host = copy(first->pool,
                             graph->hosts[graph->nodes[node->job.in_graph->node].host].name),
                .service = node->job.service,
                .reason = ""};
        }
        node_sums *own = &sums->nodes[at];
        if (node->failure != NULL && own->usage.reason[0] == '\0') {
            own->usage.reason = copy(first->pool, node->failure);
        }
        if (report == NULL) {
            continue;
        }
        if (node->job.service && report->peak_rss_bytes > 0) {
            own->usage.node = copy(first->pool, report->timed);
        }
        own->cpu.ns += cpu_of(report).ns;
        own->cpu.span_ns += cpu_of(report).span_ns;
        own->usage.cpu_percent = own->cpu.span_ns > 0 ? 100 * own->cpu.ns / own->cpu.span_ns : 0;
        own->usage.peak_rss_bytes =
            WB_MAX(own->usage.peak_rss_bytes,
                   WB_MAX(report->peak_rss_bytes, node->earlier_peak_rss_bytes));
    }
}

/* The most messages that one subscriber got, of those that have no publisher on their host. */
static uint64_t most_from_afar(const wb_graph *graph, const wb_topic *topic,
                               const wb_topic_tally *tally)
{
    uint64_t most = 0;
    for (size_t at = 0; at < tally->subscriber_count; at++) {
        bool is_far = true;
        for (uint32_t from = 0; from < topic->publisher_count; from++) {
            is_far &= graph->nodes[topic->publishers[from]].host !=
                      graph->nodes[topic->subscribers[at]].host;
        }
        most = WB_MAX(most, is_far ? tally->subscribers[at].deliveries.received : 0);
    }
    return most;
}

void wb_topics_add_round(wb_measurement *first, wb_pool *scratch, const wb_graph_exchange *round,
                         const wb_budget *budget)
{
    const wb_graph *graph = round->graph;
    const wb_exchange *exchange = &round->exchange;
    wb_schedule schedule = wb_budget_schedule(budget);
    schedule.cut_ns = round->cut_ns;
    const wb_graph_report **reports =
        wb_pool_alloc(scratch, graph->node_count, sizeof(wb_graph_report *));
    for (size_t at = 0; at < graph->node_count; at++) {
        const wb_node_report *report =
            exchange->nodes[exchange->node_count - graph->node_count + at].report;
        reports[at] = report != NULL ? report->graph : NULL;
    }
    wb_histogram *latency = wb_pool_alloc(scratch, 1, sizeof *latency);
    for (wb_measurement *self = first; self != NULL; self = self->next_topic) {
        uint32_t number = 0;
        while (number + 1 < graph->topic_count &&
               strcmp(graph->topics[number].title, self->point.spec.topic) != 0) {
            number++;
        }
        const wb_topic *topic = &graph->topics[number].topic;
        wb_topic_tally tally;
        wb_error error;
        if (self->topic == NULL) {
            start_sums(self, graph, topic);
        }
        if (self == first) {
            add_usage(self, graph, exchange);
        }
        add_nodes(self, topic, exchange);
        self->point.clock_error_ns =
            WB_MAX(self->point.clock_error_ns, (double)round->clock_error_ns);
        if (wb_graph_tally_topic(scratch, graph, &schedule, reports, number, &tally, latency,
                                 &error) != WB_OK) {
            wb_measurement_close(self, WB_POINT_FAILED, error.text);
        } else if (wb_measurement_is_open(self)) {
            self->point.interrupted = schedule.cut_ns > 0;
            add_tally(self, topic, &tally, latency);
            add_events(self, graph, &schedule, &tally);
            wb_timeline_add_topic(self, graph, number, &schedule, exchange);
            add_usage_to_round(&self->point.rounds[self->point.round_count - 1], exchange);
            wb_emulation_add_to(&round->emulation, self, most_from_afar(graph, topic, &tally));
            wb_emulation_judge(&round->emulation, self);
        }
    }
}

static wb_estimate estimate(figures all)
{
    return wb_estimate_median(all.items, all.count, 1);
}

static wb_subscriber summarise_subscriber(const subscriber_sums *sums, wb_histogram *samples,
                                          wb_mixture *mixture, bool interrupted)
{
    wb_subscriber subscriber = sums->counts;
    wb_error checked_before;
    memset(mixture, 0, sizeof *mixture);
    for (size_t at = 0; at < sums->latencies.count; at++) {
        const char *text = sums->latencies.items[at];
        wb_histogram_clear(samples);
        if (wb_histogram_decode(text, strlen(text), samples, &checked_before) == WB_OK &&
            samples->total > 0) {
            wb_mixture_add(mixture, samples, 1, interrupted && at + 1 == sums->latencies.count);
        }
    }
    wb_mixture_histogram(mixture, samples);
    subscriber.p50_ns = (double)wb_histogram_percentile(samples, 50);
    subscriber.p99_ns = (double)wb_histogram_percentile(samples, 99);
    subscriber.max_ns = (double)wb_histogram_max(samples);
    subscriber.match_ns = estimate(sums->match_ns).median;
    return subscriber;
}

static void summarise_resources(const wb_measurement *self, wb_point *point)
{
    const wb_topic_sums *sums = self->first_topic->topic;
    double cpu_ns = 0;
    point->cpu_percent = 0;
    for (const node_sums *node = sums->nodes; node < sums->nodes + sums->node_count; node++) {
        cpu_ns += node->cpu.ns;
        point->cpu_percent += node->usage.cpu_percent;
        point->peak_rss_bytes = WB_MAX(point->peak_rss_bytes, node->usage.peak_rss_bytes);
    }
    /* A scenario's nodes work for all its topics at once. */
    if (!wb_spec_is_scenario(&point->spec) && point->received > 0) {
        point->cpu_ns_per_message = cpu_ns / (double)point->received;
    }
}

static void warn_of_host(const wb_measurement *topic, wb_point *point)
{
    const wb_topic_sums *sums = topic->topic;
    if (sums->late_starter != NULL) {
        wb_warn(&point->warnings, "cpu_contended",
                "the host was too busy to start %s until %s into a round, which spoils rates and "
                "tails",
                sums->late_starter, wb_format_ns((double)sums->late_start_ns).text);
    } else if (topic->shares_cpu && wb_cpu_was_contended(topic->cpu_wait[0])) {
        wb_warn(&point->warnings, "cpu_contended",
                "work outside the graph kept a node from its CPUs for over a quarter of the time, "
                "which spoils tails and throughput");
    }
}

void wb_topic_summarise(const wb_measurement *topic, wb_pool *pool, wb_point *point)
{
    const wb_topic_sums *sums = topic->topic;
    wb_pool *scratch = wb_pool_new();
    wb_histogram *samples = wb_pool_alloc(scratch, 1, sizeof *samples);
    wb_mixture *mixture = wb_pool_alloc(scratch, 1, sizeof *mixture);
    for (size_t at = 0; at < sums->subscriber_count; at++) {
        *WB_APPEND(pool, point->subscribers, point->subscriber_count) =
            summarise_subscriber(&sums->subscribers[at], samples, mixture, point->interrupted);
    }
    wb_pool_free(scratch);
    for (size_t at = 0; at < sums->event_count; at++) {
        const size_t rounds = sums->event_rounds[at];
        if (rounds == 0) {
            continue;
        }
        wb_event *event = WB_APPEND(pool, point->events, point->event_count);
        const wb_estimate recovery = estimate(sums->recoveries_ns[at]);
        *event = sums->events[at];
        event->unrecovered_rounds = rounds - sums->recoveries_ns[at].count;
        event->recovery_ns = 2 * event->unrecovered_rounds < rounds ? recovery.median : 0;
        event->worst_recovery_ns = event->unrecovered_rounds == 0 ? recovery.high : 0;
    }
    if (point->spec.rate_hz == 0) {
        point->p50_low_ns = point->p50_high_ns = 0;
    }
    summarise_resources(topic, point);
    warn_of_host(topic, point);
    if (sums->unworked > 0) {
        wb_warn(&point->warnings, "unworked",
                "a slow subscriber still had messages queued after their round (%s in all), so "
                "their latency is a lower bound",
                wb_format_count(sums->unworked).text);
    }
}

void wb_topics_describe_nodes(const wb_measurement *first, wb_pool *pool, wb_document *document)
{
    const char *graph = copy(pool, wb_spec_graph_id(&first->point.spec).text);
    for (size_t at = 0; at < first->topic->node_count; at++) {
        wb_node_usage usage = first->topic->nodes[at].usage;
        usage.graph = graph;
        /* A service that was not needed has no name. */
        if (usage.node[0] != '\0') {
            *WB_APPEND(pool, document->nodes, document->node_count) = usage;
        }
    }
}
