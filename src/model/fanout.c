#include "model/fanout.h"

wb_graph wb_graph_fanout(wb_pool *pool, uint32_t publishers, uint32_t subscribers,
                         size_t payload_bytes, double rate_hz, int64_t deadline_ns, wb_qos qos)
{
    const uint32_t count = publishers + subscribers;
    const wb_graph graph = {.topics = wb_pool_alloc(pool, 1, sizeof(wb_graph_topic)),
                            .topic_count = 1,
                            .nodes = wb_pool_alloc(pool, count, sizeof(wb_graph_node)),
                            .node_count = count,
                            .hosts = wb_pool_alloc(pool, 1, sizeof(wb_graph_host)),
                            .host_count = 1};
    uint32_t *numbers = wb_pool_alloc(pool, count, sizeof *numbers);
    for (uint32_t node = 0; node < count; node++) {
        numbers[node] = node;
        graph.nodes[node].cpus = "";
        graph.nodes[node].name = node < publishers
                                     ? wb_pool_text(pool, "publisher.%u", node + 1)
                                     : wb_pool_text(pool, "subscriber.%u", node - publishers + 1);
    }
    graph.hosts[0] = (wb_graph_host){.name = "local", .address = "", .launch = ""};
    graph.topics[0] = (wb_graph_topic){.topic = {.name = "fanout",
                                                 .payload_bytes = payload_bytes,
                                                 .rate_hz = rate_hz,
                                                 .qos = qos,
                                                 .publishers = numbers,
                                                 .publisher_count = publishers,
                                                 .subscribers = numbers + publishers,
                                                 .subscriber_count = subscribers},
                                       .title = "fanout",
                                       .deadline_ns = deadline_ns};
    return graph;
}
