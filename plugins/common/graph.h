/* How the subscribers of a node take turns. */
#ifndef WB_PLUGINS_COMMON_GRAPH_H
#define WB_PLUGINS_COMMON_GRAPH_H

#include "common/plugin.h"

#include <stdbool.h>
#include <wirebench/pubsub.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A node's subscribers, by their place. Only those that may have a message are asked for one. */
typedef struct graph_turns {
    void *node;
    /* Lends that subscriber's next message, or says WB_AGAIN. */
    wb_status (*take)(void *node, uint32_t place, wb_message *message);
    /* Sets `pending` for those that have got a message since take() last said WB_AGAIN, and waits
     * for one up to the timeout. */
    void (*look)(void *node, int64_t timeout_ns);

    uint32_t count;
    uint32_t next;
    uint32_t lent; /* the place that the last message came from */
    uint32_t pending_count;
    uint32_t topics[WB_MAX_TOPICS];
    bool pending[WB_MAX_TOPICS];
} graph_turns;

/* Finds the node's subscribers. The caller has filled in the first three members. */
void graph_turns_start(graph_turns *turns, const wb_node_config *graph);

/* The table's receive(). */
wb_status graph_turns_receive(graph_turns *turns, uint32_t *topic, wb_message *message,
                              int64_t timeout_ns);

static inline void graph_turns_mark(graph_turns *turns, uint32_t place)
{
    turns->pending_count += turns->pending[place] ? 0 : 1;
    turns->pending[place] = true;
}

/* For a look() with no wait set: marks all, or sleeps if the node has no subscriber. */
void graph_turns_look_blindly(graph_turns *turns, int64_t timeout_ns);

#ifdef __cplusplus
}
#endif

#endif
