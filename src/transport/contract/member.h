/* One node of a check of the publish and subscribe table, and the steps that such checks are made
 * of. Whenever a step waits, it serves the node as the harness would, and verifies what arrives. */
#ifndef WB_TRANSPORT_CONTRACT_MEMBER_H
#define WB_TRANSPORT_CONTRACT_MEMBER_H

#include "transport/contract/end.h"

typedef struct wb_check_topic {
    size_t payload_bytes; /* cut to the transport's limit */
    uint32_t publishers;  /* a bit for each node */
    uint32_t subscribers;
    wb_qos qos;
} wb_check_topic;

typedef struct wb_member wb_member;

typedef struct wb_check_graph {
    uint32_t node_count;
    wb_check_topic topics[WB_CHECK_TOPICS]; /* up to the first that has no size */
    /* The last node is killed. One more process is then its successor, under the same number. */
    bool restarts;
    /* Optional. What each node does once all have joined. */
    wb_status (*run)(wb_member *member);
} wb_check_graph;

struct wb_member {
    wb_end *end;
    const wb_pubsub *table;
    const wb_check_graph *graph;
    const wb_end_notes *everyones; /* by process */
    wb_node_config config;
    uint32_t node;
    bool is_successor;
    bool may_lose; /* sequence numbers need only rise */
    bool knows_of_death;
    bool knows_of_successor;
    uint64_t received;
    uint64_t published[WB_CHECK_TOPICS]; /* the next sequence number */
    wb_topic topics[WB_CHECK_TOPICS];
    const wb_topic *topic_list[WB_CHECK_TOPICS];
    uint32_t ends[WB_CHECK_TOPICS][2][WB_CHECK_NODES];
};

/* Runs the part of the process whose notes are `end->notes`, from open() to close(). */
wb_status wb_member_run(const wb_check_graph *graph, wb_end *end);

/* Waits until every node has come as far. The second form calls no operation meanwhile. */
wb_status wb_member_barrier(wb_member *member);
void wb_member_stall_at_barrier(wb_member *member);
/* Ends the process as a crash would. */
_Noreturn void wb_member_die(wb_member *member);
/* Lets the successor start. */
void wb_member_call_successor(wb_member *member);

wb_qos wb_member_given_qos(wb_member *member, uint32_t topic);

/* Publishes the topic's next message, and then overwrites the bytes. */
wb_status wb_member_publish(wb_member *member, uint32_t topic);
/* Waits until no living subscriber is more than `window` of this node's messages behind. The news
 * comes through the notes, so even a transport with no flow control need lose nothing. */
wb_status wb_member_await_readers(wb_member *member, uint32_t topic, uint64_t window);
/* Publishes slowly until every subscriber has got a message that was published from now on. */
wb_status wb_member_publish_until_heard(wb_member *member, uint32_t topic);

/* One call of receive(). Verifies the message and keeps the loan. */
wb_status wb_member_poll(wb_member *member, wb_message *message, int64_t timeout_ns);
/* Polls until there is a message. */
wb_status wb_member_borrow(wb_member *member, wb_message *message, int64_t timeout_ns);
void wb_member_release(wb_member *member);
/* Flushes, and takes one message if there is one. Otherwise it sleeps, for longer after more
 * `misses`, which it counts. */
wb_status wb_member_serve(wb_member *member, uint32_t *misses);

#endif
