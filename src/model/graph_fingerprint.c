#include "model/graph.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

/* A sum, so that the order of a file's entries does not count. */
static void add(uint32_t *sum, const char *fact)
{
    *sum += (uint32_t)crc32_z(0, (const Bytef *)fact, strlen(fact));
}

const char *wb_graph_fingerprint(wb_pool *pool, const wb_graph *graph)
{
    wb_pool *facts = wb_pool_new();
    uint32_t sum = 0;
    for (const wb_graph_topic *each = graph->topics; each < graph->topics + graph->topic_count;
         each++) {
        const wb_topic *topic = &each->topic;
        add(&sum, wb_pool_text(facts, "%s %zu %.9g %d %u %" PRId64, each->title,
                               topic->payload_bytes, topic->rate_hz, (int)topic->qos.reliability,
                               topic->qos.depth, each->deadline_ns));
        for (uint32_t at = 0; at < topic->publisher_count; at++) {
            add(&sum, wb_pool_text(facts, "%s from %s", each->title,
                                   graph->nodes[topic->publishers[at]].name));
        }
        for (uint32_t at = 0; at < topic->subscriber_count; at++) {
            add(&sum, wb_pool_text(facts, "%s to %s", each->title,
                                   graph->nodes[topic->subscribers[at]].name));
        }
    }
    for (const wb_graph_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++) {
        add(&sum, wb_pool_text(facts, "%s on %s %s %" PRId64, node->name,
                               graph->hosts[node->host].name, node->cpus, node->work_ns));
    }
    for (const wb_graph_event *event = graph->events; event < graph->events + graph->event_count;
         event++) {
        add(&sum, wb_pool_text(facts, "%s at %" PRId64 " for %" PRId64,
                               event->kind == WB_EVENT_RESTART ? graph->nodes[event->target].name
                                                               : graph->hosts[event->target].name,
                               event->at_ns, event->for_ns));
    }
    wb_pool_free(facts);
    return wb_pool_text(pool, "%08" PRIx32, sum);
}
