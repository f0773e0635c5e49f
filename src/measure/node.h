/* One node of a graph, in a process of its own. Its caller takes all nodes through a round:
 *
 *  1. Open each, and pass on its address to the nodes that it shares a topic with.
 *  2. Connect each to those, and call wb_node_match() until it has said WB_OK at every node.
 *  3. Run each, with the same start. From here on the caller acts through its hook.
 *  4. When all are WB_NODE_PUBLISHED, add up wb_node_sent() over the nodes for each topic, and give
 *     each node the sums with wb_node_expect().
 *  5. When all are WB_NODE_DRAINED, finish each. Take its report and its description.
 *  6. When all have reported, close each.
 *
 * When a node crashes, disconnect it at its neighbours, and leave it out of the later steps.
 *
 * A node that an event restarts leaves wb_node_run() by itself at that very time, as
 * WB_NODE_RESTARTING. Take its report, and kill it without closing it. Then:
 *
 *  a. At each neighbour, call wb_node_prepare_restart() and read its address again.
 *  b. Open a new process with that report as `earlier`. Connect it and its neighbours, both ways.
 *  c. Match it, and run it with the round's start. It may be run unmatched.
 *
 * Every failure leaves its cause in the error of the plan's `common`. */
#ifndef WB_MEASURE_NODE_H
#define WB_MEASURE_NODE_H

#include "base/pool.h"
#include "model/graph_report.h"
#include "model/graph_schedule.h"
#include "model/recording.h"

typedef struct wb_node wb_node;
struct wb_watch;

/* What it points to outlives the node. */
typedef struct wb_node_plan {
    const wb_graph *graph;
    uint32_t node;
    wb_schedule schedule;
    wb_timeline_plan timeline;
    const wb_transport *transport; /* without a `pubsub`, it runs as pairs: see transport/pairs.h */
    /* Its `max_payload_bytes` is worked out for you. A `pubsub` may be given WB_WAIT_BLOCK only
     * with WB_CAN_BLOCK; pairs always may. */
    const wb_config *common;
    const char *const *hosts;       /* each node's IP address, or NULL: all stay on loopback */
    int64_t link_delay_ns;          /* the most that a link adds; 0 only without a link */
    double clock_drift;             /* of this host, as in a wb_clock_map */
    const wb_graph_report *earlier; /* after a restart, the last life's report; else NULL */
} wb_node_plan;

typedef enum wb_node_stage {
    WB_NODE_RUNNING,
    WB_NODE_PUBLISHED, /* the timed part is over, and it has sent all that it ever will */
    WB_NODE_DRAINED,   /* all has come that was expected, or nothing has for long enough */
    WB_NODE_RESTARTING
} wb_node_stage;

/* Called between messages: at once when the stage changes, every 2 ms (more in a crowd) while it
 * awaits a restarted neighbour or the round's end, and otherwise every 20 to 100 ms. It must not
 * wait, and may call anything here but run and close. A status above WB_AGAIN ends the run with it.
 */
typedef wb_status wb_node_hook(void *context, wb_node *node);

/* WB_UNSUPPORTED when the transport cannot carry this graph. After a failure there is nothing to
 * close. */
wb_status wb_node_open(const wb_node_plan *plan, wb_node **opened);
void wb_node_close(wb_node *node);

/* Whether two different nodes are neighbours: both are on one topic, in any roles. */
bool wb_nodes_share_topic(const wb_graph *graph, uint32_t one, uint32_t other);

/* Text, of at most WB_PAIRS_ADDRESS_MAX bytes. It lasts until wb_node_prepare_restart(). */
const char *wb_node_address(const wb_node *node);
wb_status wb_node_connect(wb_node *node, uint32_t other, const char *address);
void wb_node_disconnect(wb_node *node, uint32_t other);
/* Disconnects the node which that event of the graph restarts, and gets ready for its next life. */
wb_status wb_node_prepare_restart(wb_node *node, size_t event);

/* Drives discovery, and never waits. With WB_AGAIN, the error names a topic that is unmatched. */
wb_status wb_node_match(wb_node *node);

/* The timed loop. `start_ns` is when the warm-up starts, on this host's CLOCK_MONOTONIC; messages
 * carry only times since then, so hosts need no common clock. It raises the watch's beats as often
 * as it calls the hook, and fails when the watch says stop. WB_OK once it is finished or is
 * WB_NODE_RESTARTING.
 *
 * A paced publisher that is behind at the end goes on for 200 ms plus the duration, 1.2 s at most,
 * and leaves the rest unsent. From then on a subscriber takes its backlog without `work_ns`. With
 * a count, a publisher gives up only when the transport has taken nothing for 5 s. */
wb_status wb_node_run(wb_node *node, int64_t start_ns, struct wb_watch *watch, wb_node_hook *hook,
                      void *context);

wb_node_stage wb_node_stage_of(const wb_node *node);
/* Timed messages that it has sent on that topic, in all its lives; 0 on one it does not publish. */
uint64_t wb_node_sent(const wb_node *node, uint32_t topic);
/* `sent` has a sum for each topic, or WB_ANY_NUMBER where a publisher has crashed. A node that
 * lacks some is drained after a silence, whose length docs/nodes.md gives. */
void wb_node_expect(wb_node *node, const uint64_t *sent);
/* Makes the timed part end at that time, unless it ends sooner. No later restart takes place. */
void wb_node_cut_short(wb_node *node, int64_t cut_ns);
/* Ends the run when the hook returns, at any stage. */
void wb_node_finish(wb_node *node);

/* Once, after the run. It lasts as long as the node; NULL when the plan has no timeline. */
wb_node_timeline *wb_node_finish_timeline(wb_node *node);

/* Encoding takes about half a MiB for a moment, so read the process's peak memory first. */
wb_status wb_node_make_report(const wb_node *node, wb_pool *pool, wb_graph_report *report);
void wb_node_describe(const wb_node *node, const wb_describer *describer);

#endif
