#include "common/graph.h"

void graph_turns_start(graph_turns *turns, const wb_node_config *graph)
{
    for (uint32_t topic = 0; topic < graph->topic_count; topic++) {
        if (wb_topic_has_subscriber(graph->topics[topic], graph->node)) {
            graph_turns_mark(turns, turns->count);
            turns->topics[turns->count++] = topic;
        }
    }
}

static wb_status finish_lap(graph_turns *turns, uint32_t *topic, wb_message *message)
{
    while (turns->next < turns->count) {
        const uint32_t place = turns->next++;
        if (!turns->pending[place]) {
            continue;
        }
        const wb_status status = turns->take(turns->node, place, message);
        if (status != WB_AGAIN) {
            turns->lent = place;
            *topic = turns->topics[place];
            return status;
        }
        turns->pending[place] = false;
        turns->pending_count--;
    }
    return WB_AGAIN;
}

wb_status graph_turns_receive(graph_turns *turns, uint32_t *topic, wb_message *message,
                              int64_t timeout_ns)
{
    wb_status status = finish_lap(turns, topic, message);
    /* It looks before each lap, so that a busy subscriber does not hide the others. */
    for (bool idle = false; status == WB_AGAIN && !idle;) {
        idle = turns->pending_count == 0;
        if (idle || turns->pending_count < turns->count) {
            turns->look(turns->node, idle ? timeout_ns : 0);
        }
        turns->next = 0;
        status = finish_lap(turns, topic, message);
        idle = idle || timeout_ns == 0;
    }
    return status;
}

void graph_turns_look_blindly(graph_turns *turns, int64_t timeout_ns)
{
    for (uint32_t place = 0; place < turns->count; place++) {
        graph_turns_mark(turns, place);
    }
    if (turns->count == 0 && timeout_ns > 0) {
        const struct timespec span = plugin_timespec(timeout_ns);
        nanosleep(&span, NULL);
    }
}
