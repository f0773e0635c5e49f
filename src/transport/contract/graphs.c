#include "transport/contract/graphs.h"

#include "base/clock.h"
#include "base/payload.h"

#include <inttypes.h>

#define NODE(number) (1U << (number))
/* A flood is more than any transport's buffers hold. */
#define FLOOD_BYTES (16 * WB_KIB)

enum { FLOOD = 2000, WINDOW = 8 };

static bool publishes(const wb_member *self, uint32_t topic)
{
    return wb_topic_has_publisher(&self->topics[topic], self->node);
}

static wb_status expect_nothing(void *member, int64_t timeout_ns)
{
    wb_message message;
    return wb_unless_again(wb_member_poll(member, &message, timeout_ns));
}

static wb_status run_nodes(wb_member *self)
{
    WB_TRY(wb_end_expect_haste(self->end, expect_nothing, self));
    return self->table->describe != NULL ? wb_end_describe(self->end, self->table->describe)
                                         : WB_OK;
}

/* Publishes `count` messages on each of the node's topics, and sees that all arrive. */
static wb_status deliver(wb_member *self, uint64_t count, uint64_t window)
{
    for (uint64_t left = count; left-- > 0;) {
        for (uint32_t topic = 0; topic < self->config.topic_count; topic++) {
            if (publishes(self, topic)) {
                WB_TRY(wb_member_publish(self, topic));
                WB_TRY(wb_member_await_readers(self, topic, left > 0 ? window : 0));
            }
        }
    }
    return WB_OK;
}

static wb_status run_topics(wb_member *self)
{
    return deliver(self, 10, 0);
}

static wb_status run_topic_claim(wb_member *self)
{
    self->end->claims = true;
    return run_topics(self);
}

static wb_status run_stream(wb_member *self)
{
    /* The publishers share a subscriber's depth, which an option may have set. */
    const uint32_t depth = wb_member_given_qos(self, 0).depth;
    const uint32_t share = depth / self->topics[0].publisher_count;
    return deliver(self, 301, depth == 0 ? WINDOW : wb_clamp(share, 1, WINDOW + 1) - 1);
}

static bool holds_up(wb_qos qos)
{
    return qos.reliability == WB_RELIABLE && qos.depth == 0;
}

static wb_status run_reliable(wb_member *self)
{
    if (!holds_up(wb_member_given_qos(self, 0))) {
        return wb_fail(self->end->config.error, WB_UNSUPPORTED,
                       "given_qos() says that it may lose");
    }
    if (self->node == 2) {
        wb_sleep_ns(WB_NAP_NS);
    }
    return deliver(self, FLOOD, FLOOD);
}

/* Node 2 sleeps on a loan for as long as node 0 takes over a flood. */
static wb_status flood_a_sleeper(wb_member *self)
{
    self->may_lose = true;
    if (self->node == 0) {
        WB_TRY(wb_member_publish_until_heard(self, 0));
        for (int sent = 0; sent < FLOOD; sent++) {
            WB_TRY(wb_member_publish(self, 0));
        }
        atomic_store(&self->end->notes->flood_end, self->published[0]);
    }
    if (self->node != 2) {
        return wb_member_barrier(self);
    }
    wb_message loan;
    WB_TRY(wb_member_borrow(self, &loan, 0));
    const uint64_t number = wb_payload_sequence(loan.bytes);
    wb_member_stall_at_barrier(self);
    if (wb_end_verify(self->end, &loan, number, loan.length) != WB_OK) {
        return wb_fail(self->end->config.error, WB_FAILED,
                       "later messages changed the one on loan");
    }
    wb_member_release(self);
    return WB_OK;
}

static wb_status run_best_effort(wb_member *self)
{
    if (holds_up(wb_member_given_qos(self, 0))) {
        return wb_fail(self->end->config.error, WB_UNSUPPORTED,
                       "given_qos() says that it is always reliable");
    }
    WB_TRY(flood_a_sleeper(self));
    return self->node == 0 ? wb_member_publish_until_heard(self, 0) : WB_OK;
}

/* Reads slowly, so that what is still on its way is soon overtaken too. */
static wb_status expect_newest(wb_member *self, wb_qos qos)
{
    const uint64_t before = self->received;
    const uint64_t end = atomic_load(&self->everyones[0].flood_end);
    WB_END_AWAIT(self->end, "the newest message");
    for (uint32_t misses = 0; atomic_load(&self->end->notes->due[0][0]) < end &&
                              (qos.reliability == WB_RELIABLE || misses < 50);) {
        if (misses == 0) {
            wb_sleep_ns(WB_NAP_NS / 4);
        }
        WB_TRY(wb_member_serve(self, &misses));
        if (self->received - before > 4 * (uint64_t)qos.depth + 4) {
            return wb_fail(self->end->config.error, WB_FAILED,
                           "a subscriber of depth %u got %" PRIu64 " old messages", qos.depth,
                           self->received - before);
        }
    }
    return WB_OK;
}

static wb_status run_depth(wb_member *self)
{
    const wb_qos qos = wb_member_given_qos(self, 0);
    if (qos.depth == 0) {
        return wb_fail(self->end->config.error, WB_UNSUPPORTED,
                       "given_qos() says that it has no depth");
    }
    WB_TRY(flood_a_sleeper(self));
    if (self->node == 2) {
        WB_TRY(expect_newest(self, qos));
    }
    WB_TRY(wb_member_barrier(self));
    return self->node == 0 ? wb_member_publish_until_heard(self, 0) : WB_OK;
}

static wb_status run_wake(wb_member *self)
{
    WB_TRY(wb_end_expect_sleep(self->end, expect_nothing, self));
    for (uint32_t topic = 0; topic < self->config.topic_count; topic++) {
        if (wb_topic_has_subscriber(&self->topics[topic], self->node)) {
            /* The timeout outlasts the check, so only the message can end this sleep in time. */
            wb_message message;
            wb_member_stall_at_barrier(self);
            WB_TRY(wb_member_borrow(self, &message, 2 * self->end->timeout_ns));
            wb_member_release(self);
            continue;
        }
        WB_TRY(wb_member_barrier(self));
        if (publishes(self, topic)) {
            wb_sleep_ns(WB_NAP_NS / 10);
            WB_TRY(wb_member_publish(self, topic));
        }
    }
    return WB_OK;
}

static wb_status run_restart_sub(wb_member *self)
{
    if (self->node == 2 && !self->is_successor) {
        wb_message loan;
        WB_TRY(wb_member_borrow(self, &loan, 0));
        wb_member_die(self);
    }
    self->may_lose = self->is_successor;
    if (self->node != 0) {
        return WB_OK;
    }
    WB_TRY(deliver(self, FLOOD, holds_up(wb_member_given_qos(self, 0)) ? FLOOD : 1));
    wb_member_call_successor(self);
    return wb_member_publish_until_heard(self, 0);
}

static wb_status run_restart_pub(wb_member *self)
{
    if (self->is_successor) {
        self->published[0] = FLOOD;
        return wb_member_publish_until_heard(self, 0);
    }
    if (self->node == 2) {
        WB_TRY(deliver(self, 10, 0));
        wb_member_die(self);
    }
    self->may_lose = true;
    wb_member_call_successor(self);
    return WB_OK;
}

#define KEEP_ALL                                                                                   \
    {                                                                                              \
        WB_RELIABLE, 0                                                                             \
    }
/* Every node both publishes and subscribes, and the sizes are beside fragments' edges. */
#define MIXED_TOPICS                                                                               \
    {                                                                                              \
        {WB_MIN_PAYLOAD_BYTES, NODE(0), NODE(1) | NODE(2), KEEP_ALL},                              \
            {1001, NODE(1) | NODE(2), NODE(0), KEEP_ALL},                                          \
            {32 * WB_KIB - 1, NODE(2), NODE(1), KEEP_ALL},                                         \
            {WB_MIB + 1, NODE(1), NODE(0) | NODE(2), KEEP_ALL},                                    \
    }
#define FLOODED_TOPIC(reliability, depth)                                                          \
    {                                                                                              \
        {FLOOD_BYTES, NODE(0), NODE(1) | NODE(2), {reliability, depth}},                           \
    }

const wb_check_graph wb_graph_nodes = {3, MIXED_TOPICS, .run = run_nodes};
const wb_check_graph wb_graph_topics = {3, MIXED_TOPICS, .run = run_topics};
const wb_check_graph wb_graph_topic_claim = {3, MIXED_TOPICS, .run = run_topic_claim};
const wb_check_graph wb_graph_fan_out = {
    4, {{200, NODE(0), NODE(1) | NODE(2) | NODE(3), KEEP_ALL}}, .run = run_stream};
const wb_check_graph wb_graph_fan_in = {
    4, {{200, NODE(1) | NODE(2) | NODE(3), NODE(0), KEEP_ALL}}, .run = run_stream};
const wb_check_graph wb_graph_reliable = {3, FLOODED_TOPIC(WB_RELIABLE, 0), .run = run_reliable};
const wb_check_graph wb_graph_best_effort = {3, FLOODED_TOPIC(WB_BEST_EFFORT, 0),
                                             .run = run_best_effort};
const wb_check_graph wb_graph_depth = {3, FLOODED_TOPIC(WB_RELIABLE, 1), .run = run_depth};
const wb_check_graph wb_graph_wake = {4,
                                      {{64, NODE(1), NODE(0), KEEP_ALL},
                                       {2000, NODE(2), NODE(0) | NODE(3), KEEP_ALL},
                                       {64, NODE(1), NODE(0), KEEP_ALL}},
                                      .run = run_wake};
const wb_check_graph wb_graph_restart_sub = {3, FLOODED_TOPIC(WB_RELIABLE, 0), .restarts = true,
                                             .run = run_restart_sub};
const wb_check_graph wb_graph_restart_pub = {
    3, {{200, NODE(2), NODE(0) | NODE(1), KEEP_ALL}}, .restarts = true, .run = run_restart_pub};
