#include "model/graph.h"

#include "base/numbers.h"

#include "base/units.h"

#include <ctype.h>
#include <string.h>

/* Leaves most of an error for the cause. */
enum { SHOWN_PATH_BYTES = 200, TOPIC_STEM_BYTES = 48 };

void wb_graph_locate(const wb_graph *graph, unsigned line, wb_error *error)
{
    if (graph->file == NULL) {
        return;
    }
    const size_t length = strlen(graph->file);
    const size_t cut = length > SHOWN_PATH_BYTES ? length - SHOWN_PATH_BYTES : 0;
    if (line > 0) {
        wb_error_prefix(error, "%s%s:%u", cut > 0 ? ".." : "", graph->file + cut, line);
    } else {
        wb_error_prefix(error, "%s%s", cut > 0 ? ".." : "", graph->file + cut);
    }
}

static bool is_taken(const wb_graph *graph, size_t before, const char *name)
{
    for (size_t at = 0; at < before; at++) {
        if (strcmp(graph->topics[at].topic.name, name) == 0) {
            return true;
        }
    }
    return false;
}

void wb_graph_name_topics(wb_pool *pool, wb_graph *graph)
{
    for (size_t at = 0; at < graph->topic_count; at++) {
        const char *title = graph->topics[at].title;
        char stem[TOPIC_STEM_BYTES + 1] = "";
        /* DDS wants a letter first. */
        size_t used = 0;
        if (!isalpha((unsigned char)*title)) {
            stem[used++] = 't';
        }
        for (; *title != '\0' && used < TOPIC_STEM_BYTES; title++) {
            const int letter = (unsigned char)*title;
            stem[used++] = (char)(isalnum(letter) ? tolower(letter) : '_');
        }
        const char *name = wb_pool_text(pool, "%s", stem);
        for (size_t number = at; is_taken(graph, at, name); number++) {
            name = wb_pool_text(pool, "%s_%zu", stem, number);
        }
        graph->topics[at].topic.name = name;
    }
}

static wb_status check_counts(const wb_graph *graph, wb_error *error)
{
    const struct {
        const char *what;
        size_t count, most;
    } counts[] = {{"topics", graph->topic_count, WB_MAX_TOPICS},
                  {"nodes", graph->node_count, WB_MAX_NODES},
                  {"hosts", graph->host_count, WB_MAX_HOSTS},
                  {"events", graph->event_count, WB_MAX_EVENTS}};
    for (size_t at = 0; at < WB_COUNT(counts); at++) {
        if (counts[at].count > counts[at].most) {
            return wb_graph_fail(graph, 0, error, "%zu %s are over the limit of %zu",
                                 counts[at].count, counts[at].what, counts[at].most);
        }
    }
    if (graph->topic_count == 0 || graph->host_count == 0) {
        return wb_graph_fail(graph, 0, error, "there is no %s",
                             graph->topic_count == 0 ? "topic" : "host");
    }
    return WB_OK;
}

static bool are_nodes_in_order(const wb_graph *graph, const uint32_t *nodes, uint32_t count)
{
    for (uint32_t at = 0; at < count; at++) {
        if (nodes[at] >= graph->node_count || (at > 0 && nodes[at] <= nodes[at - 1])) {
            return false;
        }
    }
    return true;
}

static wb_status check_topic(const wb_graph *graph, const wb_graph_topic *entry, wb_error *error)
{
    const wb_topic *topic = &entry->topic;
    if (topic->publisher_count == 0 || topic->subscriber_count == 0) {
        return wb_graph_fail(graph, entry->line, error, "topic '%s' has no %s", entry->title,
                             topic->publisher_count == 0 ? "publisher" : "subscriber");
    }
    if (!are_nodes_in_order(graph, topic->publishers, topic->publisher_count) ||
        !are_nodes_in_order(graph, topic->subscribers, topic->subscriber_count)) {
        return wb_graph_fail(graph, entry->line, error,
                             "the nodes of topic '%s' are unknown, repeated or out of order",
                             entry->title);
    }
    for (uint32_t at = 0; at < topic->publisher_count; at++) {
        if (wb_topic_has_subscriber(topic, topic->publishers[at])) {
            return wb_graph_fail(graph, entry->line, error,
                                 "node '%s' both publishes and subscribes to topic '%s'",
                                 graph->nodes[topic->publishers[at]].name, entry->title);
        }
    }
    if (topic->payload_bytes < WB_MIN_PAYLOAD_BYTES || topic->payload_bytes > WB_MAX_TOPIC_BYTES) {
        return wb_graph_fail(
            graph, entry->line, error, "topic '%s' has messages of %s; they must be from %s to %s",
            entry->title, wb_format_size(topic->payload_bytes).text,
            wb_format_size(WB_MIN_PAYLOAD_BYTES).text, wb_format_size(WB_MAX_TOPIC_BYTES).text);
    }
    if (!(topic->rate_hz == 0 || (topic->rate_hz >= 1.0 / 3600 && topic->rate_hz <= 1e9))) {
        return wb_graph_fail(graph, entry->line, error,
                             "the rate of topic '%s' is not between one an hour and 1 GHz",
                             entry->title);
    }
    if (topic->qos.depth > WB_MAX_DEPTH) {
        return wb_graph_fail(graph, entry->line, error,
                             "the depth of topic '%s' is over the limit of %s", entry->title,
                             wb_format_count(WB_MAX_DEPTH).text);
    }
    return WB_OK;
}

static wb_status check_topics(const wb_graph *graph, wb_error *error)
{
    uint64_t subscriptions = 0;
    uint64_t pairs = 0;
    uint64_t bytes = 0;
    for (size_t at = 0; at < graph->topic_count; at++) {
        const wb_graph_topic *entry = &graph->topics[at];
        const wb_topic *topic = &entry->topic;
        WB_TRY(check_topic(graph, entry, error));
        const uint64_t kept = topic->qos.depth > 0 ? topic->qos.depth : 1;
        subscriptions += topic->subscriber_count;
        pairs += (uint64_t)topic->publisher_count * topic->subscriber_count;
        bytes += topic->payload_bytes * (topic->publisher_count + kept * topic->subscriber_count);
        if (subscriptions > WB_MAX_SUBSCRIPTIONS) {
            return wb_graph_fail(graph, entry->line, error,
                                 "topic '%s' takes the subscriptions over the limit of %s",
                                 entry->title, wb_format_count(WB_MAX_SUBSCRIPTIONS).text);
        }
        if (pairs > WB_MAX_GRAPH_PAIRS) {
            return wb_graph_fail(graph, entry->line, error,
                                 "topic '%s' takes the pairs of a publisher and a subscriber over "
                                 "the limit of %s",
                                 entry->title, wb_format_count(WB_MAX_GRAPH_PAIRS).text);
        }
        if (bytes > WB_MAX_GRAPH_BYTES) {
            return wb_graph_fail(graph, entry->line, error,
                                 "topic '%s' takes the memory for messages to %s, over the limit "
                                 "of %s; lower its size, its depth or its number of subscribers",
                                 entry->title, wb_format_bytes((double)bytes).text,
                                 wb_format_size(WB_MAX_GRAPH_BYTES).text);
        }
    }
    return WB_OK;
}

static wb_status check_nodes(const wb_graph *graph, wb_error *error)
{
    bool has_topic[WB_MAX_NODES] = {false};
    for (size_t at = 0; at < graph->topic_count; at++) {
        const wb_topic *topic = &graph->topics[at].topic;
        for (uint32_t place = 0; place < topic->publisher_count; place++) {
            has_topic[topic->publishers[place]] = true;
        }
        for (uint32_t place = 0; place < topic->subscriber_count; place++) {
            has_topic[topic->subscribers[place]] = true;
        }
    }
    for (size_t at = 0; at < graph->node_count; at++) {
        const wb_graph_node *node = &graph->nodes[at];
        if (!has_topic[at]) {
            return wb_graph_fail(graph, node->line, error, "no topic names node '%s'", node->name);
        }
        if (node->host >= graph->host_count) {
            return wb_graph_fail(graph, node->line, error, "node '%s' is on an unknown host",
                                 node->name);
        }
    }
    return WB_OK;
}

static wb_status check_hosts(const wb_graph *graph, wb_error *error)
{
    for (size_t at = 0; at < graph->host_count; at++) {
        const wb_graph_host *host = &graph->hosts[at];
        if (host->launch[0] != '\0' && at == 0) {
            return wb_graph_fail(graph, host->line, error,
                                 "'%s' is this host, so it takes no `launch`", host->name);
        }
        if (host->launch[0] != '\0' && host->address[0] == '\0') {
            return wb_graph_fail(graph, host->line, error,
                                 "host '%s' has a `launch`, so it needs an `addr`", host->name);
        }
    }
    return WB_OK;
}

static wb_status check_event(const wb_graph *graph, size_t place, wb_error *error)
{
    const wb_graph_event *event = &graph->events[place];
    const bool cuts = event->kind == WB_EVENT_CUT;
    if (event->target >= (cuts ? graph->host_count : graph->node_count) ||
        event->at_ns < (place > 0 ? event[-1].at_ns : 0)) {
        return wb_graph_fail(graph, event->line, error,
                             "an event has an unknown target or is out of order");
    }
    const char *name = cuts ? graph->hosts[event->target].name : graph->nodes[event->target].name;
    if (cuts && (event->target == 0 || graph->hosts[event->target].launch[0] != '\0')) {
        return wb_graph_fail(graph, event->line, error,
                             "only an emulated host can be cut off, and '%s' is a real one", name);
    }
    for (const wb_graph_event *earlier = graph->events; earlier < event; earlier++) {
        if (earlier->kind == event->kind && earlier->target == event->target &&
            earlier->at_ns + earlier->for_ns >= event->at_ns) {
            return wb_graph_fail(graph, event->line, error, "'%s' is already %s at %s", name,
                                 cuts ? "cut off" : "restarted",
                                 wb_format_ns((double)event->at_ns).text);
        }
    }
    return WB_OK;
}

wb_status wb_graph_check(const wb_graph *graph, wb_error *error)
{
    WB_TRY(check_counts(graph, error));
    WB_TRY(check_topics(graph, error));
    WB_TRY(check_nodes(graph, error));
    WB_TRY(check_hosts(graph, error));
    for (size_t at = 0; at < graph->event_count; at++) {
        WB_TRY(check_event(graph, at, error));
    }
    return graph->duration_ns > 0 ? wb_graph_check_round(graph, graph->duration_ns, error) : WB_OK;
}

int64_t wb_graph_events_end_ns(const wb_graph *graph)
{
    int64_t last_ns = 0;
    for (size_t at = 0; at < graph->event_count; at++) {
        const int64_t end_ns = graph->events[at].at_ns + graph->events[at].for_ns;
        last_ns = end_ns > last_ns ? end_ns : last_ns;
    }
    return last_ns;
}

wb_status wb_graph_check_round(const wb_graph *graph, int64_t round_ns, wb_error *error)
{
    for (size_t at = 0; at < graph->event_count; at++) {
        const wb_graph_event *event = &graph->events[at];
        if (event->at_ns + event->for_ns >= round_ns) {
            return wb_graph_fail(
                graph, event->line, error,
                "the %s %s %s, but a round is over by %s; move it, or give a longer duration%s",
                wb_format_choice(WB_EVENT_NAMES, event->kind).text,
                event->for_ns > 0 ? "lasts until" : "is at",
                wb_format_ns((double)(event->at_ns + event->for_ns)).text,
                wb_format_ns((double)round_ns).text,
                round_ns == graph->duration_ns ? "" : " or fewer rounds");
        }
    }
    return WB_OK;
}

size_t wb_graph_largest_payload(const wb_graph *graph)
{
    size_t bytes = 0;
    for (size_t at = 0; at < graph->topic_count; at++) {
        bytes = WB_MAX(bytes, graph->topics[at].topic.payload_bytes);
    }
    return bytes;
}

wb_node_config wb_graph_node_config(wb_pool *pool, const wb_graph *graph, uint32_t node,
                                    const char *const *hosts, const wb_config *common)
{
    const wb_topic **topics = wb_pool_alloc(pool, graph->topic_count, sizeof(wb_topic *));
    for (size_t at = 0; at < graph->topic_count; at++) {
        topics[at] = &graph->topics[at].topic;
    }
    return (wb_node_config){.struct_size = sizeof(wb_node_config),
                            .common = common,
                            .node = node,
                            .node_count = (uint32_t)graph->node_count,
                            .hosts = hosts,
                            .topics = topics,
                            .topic_count = (uint32_t)graph->topic_count};
}
