#include "transport/rtps/sizing.h"

#include "transport/socket/gso.h"

/* The longest that a lost last sample goes unnoticed. */
#define LONGEST_QUIET_NS (250 * WB_MS)
#define QUIET_PERIODS 1.25
#define MOST_KEPT_BYTES (256 * WB_MIB)

enum {
    /* A paced history holds a second, and at least this many, so that few samples carry a
     * heartbeat. */
    PACED_HISTORY = 64,
    PACED_HISTORY_BYTES = 256 * 1024,
    SHALLOWEST_PACED_HISTORY = 16,
    /* A sample of which the buffer holds fewer may well lose its end there. */
    SAFE_WINDOW = 8,
    /* A writer holds back at most a quarter of its history. */
    BATCHES_PER_HISTORY = 4
};

wb_qos wb_rtps_given_qos(const wb_rtps_settings *settings, const wb_topic *topic)
{
    const size_t deepest =
        wb_clamp(MOST_KEPT_BYTES / topic->payload_bytes, 1, WB_RTPS_DEEPEST_HISTORY);
    return (wb_qos){settings->reliable ? topic->qos.reliability : WB_BEST_EFFORT,
                    (uint32_t)WB_MIN(topic->qos.depth, deepest)};
}

void wb_rtps_count_floods(const wb_node_config *graph, uint32_t floods[WB_MAX_NODES])
{
    memset(floods, 0, WB_MAX_NODES * sizeof *floods);
    for (uint32_t number = 0; number < graph->topic_count; number++) {
        const wb_topic *topic = graph->topics[number];
        for (uint32_t at = 0; topic->rate_hz == 0 && at < topic->subscriber_count; at++) {
            floods[topic->subscribers[at]] += topic->publisher_count;
        }
    }
}

/* The most unpaced writers at any of the topic's subscribers; at least 1. */
static uint32_t count_sharers(const wb_topic *topic, const uint32_t floods[WB_MAX_NODES])
{
    uint32_t sharers = 1;
    for (uint32_t at = 0; at < topic->subscriber_count; at++) {
        sharers = WB_MAX(sharers, floods[topic->subscribers[at]]);
    }
    return sharers;
}

/* Where one sample from each writer would overflow a subscriber, they send a part at a time. */
static uint32_t local_window_bytes(const wb_rtps_node *node, const wb_topic *topic,
                                   const uint32_t floods[WB_MAX_NODES])
{
    const uint32_t sharers = topic->rate_hz > 0 ? 1 : count_sharers(topic, floods);
    const size_t bytes = (size_t)WB_MAX(wb_rtps_node_fragment_window(node) / sharers, 1) *
                         node->config.settings.fragment_bytes;
    return sharers > 1 && bytes < topic->payload_bytes ? (uint32_t)bytes : 0;
}

/* The samples that one writer may have on their way, or unread. */
static uint32_t flow_window(const wb_rtps_node *node, const wb_topic *topic,
                            const uint32_t floods[WB_MAX_NODES])
{
    size_t window = wb_rtps_node_window(node, topic->payload_bytes);
    if (topic->rate_hz > 0) {
        const size_t least = wb_clamp(PACED_HISTORY_BYTES / topic->payload_bytes,
                                      SHALLOWEST_PACED_HISTORY, PACED_HISTORY);
        window =
            wb_clamp((size_t)WB_MIN(topic->rate_hz, (double)window), WB_MIN(least, window), window);
    } else {
        window /= count_sharers(topic, floods);
    }
    const size_t allowed = node->config.settings.history_bytes / topic->payload_bytes;
    return (uint32_t)WB_MAX(WB_MIN(window, allowed), 1);
}

/* A paced writer's next sample shows up a loss, so it needs no heartbeat until that is overdue. */
static int64_t quiet_ns(const wb_rtps_node *node, const wb_topic *topic)
{
    const int64_t heartbeat_ns = node->config.settings.heartbeat_ns;
    if (topic->rate_hz < QUIET_PERIODS * WB_SECOND / LONGEST_QUIET_NS ||
        wb_rtps_node_window(node, topic->payload_bytes) < SAFE_WINDOW) {
        return heartbeat_ns;
    }
    return WB_MAX(heartbeat_ns, (int64_t)(QUIET_PERIODS * WB_SECOND / topic->rate_hz));
}

wb_rtps_sizing wb_rtps_size_topic(const wb_rtps_node *node, const wb_topic *topic,
                                  const uint32_t floods[WB_MAX_NODES])
{
    const wb_rtps_settings *settings = &node->config.settings;
    const size_t bytes = wb_keyed_seq_bytes(topic->payload_bytes);
    const wb_qos qos = wb_rtps_given_qos(settings, topic);
    const bool reliable = qos.reliability == WB_RELIABLE;
    const uint32_t kept = qos.depth;
    const uint32_t window = flow_window(node, topic, floods);
    const uint32_t batch = node->config.batch;

    const uint32_t unsent = batch > 1 ? WB_MIN(BATCHES_PER_HISTORY * batch, window) : 1;
    const uint32_t history = !reliable ? unsent : kept > 0 ? kept : window;
    /* Beyond what may wait to be read: the sample in the making, and those that arrive behind a
     * lost one or in the same packet. */
    const size_t small = WB_MIN(WB_UDP_MAX_BYTES / bytes, WB_GSO_MAX_SEGMENTS * (size_t)batch);
    const size_t spare = kept > 0   ? 1 + (reliable ? WB_MIN(kept, window) : 1)
                         : reliable ? history > 1
                                    : 1 + small;
    return (wb_rtps_sizing){
        .writing = {.keep = reliable && kept > 0 ? WB_RTPS_KEEP_LAST : WB_RTPS_KEEP_ALL,
                    .depth = history,
                    .batch = batch,
                    .max_readers = topic->subscriber_count,
                    .fragment_bytes = settings->fragment_bytes,
                    .max_sample_bytes = bytes,
                    .heartbeat_ns = settings->heartbeat_ns,
                    .quiet_ns = quiet_ns(node, topic),
                    .paces = settings->paces,
                    .local_window_bytes = local_window_bytes(node, topic, floods)},
        .reading = {.depth = (uint32_t)((kept > 0 ? kept : window) + spare),
                    .max_sample_bytes = bytes,
                    /* Writers that have ended stay until their last samples are read. */
                    .max_writers = 2 * topic->publisher_count + WB_RTPS_MAX_WRITERS,
                    .keep_last = kept,
                    .repair_fragments = wb_rtps_node_fragment_window(node),
                    .acknowledges_reads = reliable && kept == 0,
                    .asks_unprompted = true}};
}
