/* The graph that the `fanout` bench measures. */
#ifndef WB_MODEL_FANOUT_H
#define WB_MODEL_FANOUT_H

#include "base/pool.h"
#include "model/graph.h"

/* One topic, "fanout", on this host. Its nodes are publisher.1 and so on, then subscriber.1 and so
 * on. There is at least one of each, and at most WB_MAX_NODES together. */
wb_graph wb_graph_fanout(wb_pool *pool, uint32_t publishers, uint32_t subscribers,
                         size_t payload_bytes, double rate_hz, int64_t deadline_ns, wb_qos qos);

#endif
