/* Publish and subscribe over pairs, on a duplex table whose room and failures a test sets. */
#include "unit.h"

#include "base/file.h"
#include "base/numbers.h"
#include "model/fanout.h"
#include "transport/pairs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct end {
    const wb_config *config;
    char peer[WB_ADDRESS_MAX];
    int room;
    int waiting; /* messages to receive */
    bool fails;
    bool closed;
    char taken[16]; /* the first byte of each */
} end;

static struct {
    wb_pool *pool;
    wb_graph graph;
    const wb_topic *topic;
    wb_transport duplex;
    wb_config common;
    wb_node_config configs[2];
    void *nodes[2];
    size_t node_count;
    end ends[8];
    size_t end_count;
    char folder[32];
    char keys[256];
    wb_error error;
} world;

static wb_status open_end(const wb_config *config, void **endpoint, char *address)
{
    world.ends[world.end_count] = (end){.config = config, .room = 9};
    snprintf(address, WB_ADDRESS_MAX, "1.2.3.4:%zu and more", world.end_count);
    *endpoint = &world.ends[world.end_count++];
    return WB_OK;
}

static wb_status connect_end(void *endpoint, const char *address)
{
    snprintf(((end *)endpoint)->peer, WB_ADDRESS_MAX, "%s", address);
    return WB_OK;
}

static wb_status send_to(void *endpoint, const void *bytes, size_t length)
{
    end *self = endpoint;
    assert_true(length == 16 && !self->closed);
    if (self->fails) {
        return wb_fail(&world.error, WB_FAILED, "the far end has gone");
    }
    if (self->room == 0) {
        return WB_AGAIN;
    }
    self->room--;
    self->taken[strlen(self->taken)] = *(const char *)bytes;
    return WB_OK;
}

static wb_status receive_from(void *endpoint, wb_message *message, int64_t timeout_ns)
{
    end *self = endpoint;
    assert_true(timeout_ns == 0 && !self->closed);
    if (self->waiting == 0) {
        return WB_AGAIN;
    }
    self->waiting--;
    *message = (wb_message){self, 16};
    return WB_OK;
}

static void close_end(void *endpoint)
{
    ((end *)endpoint)->closed = true;
}

static int set_up(__attribute__((unused)) void **state)
{
    world = (__typeof__(world)){.pool = wb_pool_new(),
                                .duplex = {.flags = WB_CAN_BLOCK,
                                           .medium = WB_MEDIUM_UNIX_DATAGRAM,
                                           .open = open_end,
                                           .connect = connect_end,
                                           .send = send_to,
                                           .receive = receive_from,
                                           .close = close_end},
                                .common = {.wait = WB_WAIT_BLOCK,
                                           .run_id = "run",
                                           .scratch_dir = world.folder,
                                           .error = &world.error},
                                .folder = "/tmp/wirebench-pairs-XXXXXX"};
    return mkdtemp(world.folder) == NULL;
}

static int tear_down(__attribute__((unused)) void **state)
{
    for (size_t at = 0; at < world.node_count; at++) {
        wb_pairs.close(world.nodes[at]);
    }
    for (size_t at = 0; at < world.end_count; at++) {
        assert_true(world.ends[at].closed);
    }
    wb_remove_tree(world.folder);
    wb_pool_free(world.pool);
    return 0;
}

static void make_graph(uint32_t publishers, uint32_t subscribers, wb_qos qos)
{
    world.graph = wb_graph_fanout(world.pool, publishers, subscribers, 16, 0, 0, qos);
    world.topic = &world.graph.topics[0].topic;
}

static wb_status try_open(uint32_t number, const uint32_t restarts[3])
{
    wb_node_config *config = &world.configs[world.node_count];
    *config = (wb_node_config){.common = &world.common,
                               .node = number,
                               .node_count = (uint32_t)world.graph.node_count,
                               .topics = &world.topic,
                               .topic_count = 1};
    WB_TRY(wb_pairs_open(&world.duplex, config, restarts, &world.nodes[world.node_count]));
    world.node_count++;
    return WB_OK;
}

/* One of three nodes, which has a pair with each of the others. */
static void *open_joined(uint32_t number)
{
    assert_ok(try_open(number, (uint32_t[3]){0}));
    for (uint32_t other = 0; other < 3; other++) {
        if (other != number) {
            assert_int_equal(wb_pairs.ready(world.nodes[0], 0), WB_AGAIN);
            assert_ok(wb_pairs.connect(world.nodes[0], other,
                                       wb_pool_text(world.pool, "0.%u.0.1:x", number)));
        }
    }
    assert_ok(wb_pairs.ready(world.nodes[0], 0));
    return world.nodes[0];
}

static wb_status publish(void *node, char letter)
{
    const char bytes[16] = {letter};
    return wb_pairs.publish(node, 0, bytes, sizeof bytes);
}

static wb_qos given(void *node)
{
    wb_qos qos = world.topic->qos;
    wb_pairs.given_qos(node, 0, &qos);
    return qos;
}

static void note_text(void *context, const char *key, const char *value)
{
    (void)context, (void)value;
    const size_t used = strlen(world.keys);
    snprintf(world.keys + used, sizeof world.keys - used, "%s ", key);
}

static void note_number(void *context, const char *key, int64_t value)
{
    note_text(context, wb_pool_text(world.pool, "%s=%d", key, (int)value), "");
}

static void note_counter(void *context, const char *key, uint64_t value)
{
    note_number(context, key, (int64_t)value);
}

static const char *description(void *node)
{
    wb_pairs.describe(node, &(wb_describer){NULL, note_text, note_number, note_counter});
    return world.keys;
}

TEST(a_message_goes_to_all_subscribers_once_or_to_none)
{
    make_graph(1, 2, (wb_qos){.depth = 3});
    void *node = open_joined(0);
    assert_true(given(node).reliability == WB_RELIABLE && given(node).depth == 0);
    world.ends[0].room = world.ends[1].room = 0;
    assert_int_equal(publish(node, 'x'), WB_AGAIN);
    assert_ok(wb_pairs.flush(node));

    world.ends[1].room = 9;
    assert_ok(publish(node, 'a'));
    assert_int_equal(publish(node, 'y'), WB_AGAIN);
    assert_int_equal(wb_pairs.flush(node), WB_AGAIN);
    world.ends[0].room = 1;
    assert_ok(publish(node, 'b'));
    world.ends[0].room = 1;
    assert_ok(wb_pairs.flush(node));
    assert_string_equal(world.ends[0].taken, "ab");
    assert_string_equal(world.ends[1].taken, "ab");
}

TEST(a_best_effort_subscriber_that_is_behind_loses_and_holds_up_nobody)
{
    make_graph(1, 2, (wb_qos){.reliability = WB_BEST_EFFORT});
    void *node = open_joined(0);
    assert_int_equal(world.ends[0].config->wait, WB_WAIT_BACKOFF);
    assert_int_equal(given(node).reliability, WB_BEST_EFFORT);
    world.ends[0].room = 1;
    assert_ok(publish(node, 'a'));
    assert_ok(publish(node, 'b'));
    assert_string_equal(world.ends[0].taken, "a");
    assert_string_equal(world.ends[1].taken, "ab");
    assert_string_equal(description(node), "pubsub pair_drops=1 ");
}

TEST(a_send_that_may_sleep_is_named_and_is_no_best_effort)
{
    world.duplex.medium = WB_MEDIUM_MEMORY;
    make_graph(1, 2, (wb_qos){.reliability = WB_BEST_EFFORT});
    void *node = open_joined(0);
    assert_int_equal(world.ends[0].config->wait, WB_WAIT_BLOCK);
    assert_int_equal(given(node).reliability, WB_RELIABLE);
    assert_contains(description(node), "pair_send");
}

TEST(plain_datagrams_are_not_called_reliable)
{
    world.duplex.medium = WB_MEDIUM_UDP;
    make_graph(1, 2, (wb_qos){0});
    assert_int_equal(given(open_joined(0)).reliability, WB_BEST_EFFORT);
}

TEST(a_failed_pair_is_an_error_unless_its_far_end_has_ended)
{
    make_graph(1, 2, (wb_qos){0});
    void *node = open_joined(0);
    world.ends[0].room = 0;
    assert_ok(publish(node, 'a'));
    world.ends[0].fails = true;
    assert_ok(publish(node, 'b'));
    assert_string_equal(world.ends[1].taken, "ab");
    assert_int_equal(wb_pairs_check(node), WB_FAILED);
    assert_string_equal(world.error.text, "on fanout: the far end has gone");
    wb_pairs.disconnect(node, 1);
    assert_ok(wb_pairs_check(node));
}

TEST(publishers_take_turns_and_an_ended_one_is_read_out)
{
    make_graph(2, 1, (wb_qos){0});
    void *node = open_joined(2);
    world.ends[0].waiting = 4;
    world.ends[1].waiting = 2;
    char order[8] = "";
    uint32_t topic;
    wb_message message;
    for (size_t at = 0; at < 6; at++) {
        assert_ok(wb_pairs.receive(node, &topic, &message, WB_MS));
        order[at] = message.bytes == &world.ends[0] ? '0' : '1';
        wb_pairs.release(node);
        if (at == 1) {
            wb_pairs.disconnect(node, 0);
        }
    }
    assert_string_equal(order, "010100");
    assert_int_equal(wb_pairs.receive(node, &topic, &message, WB_MS), WB_AGAIN);
    assert_true(world.ends[0].closed);
    assert_contains(description(node), "pair_poll_ns=100000 warning_polled");
}

TEST(a_restarted_node_meets_a_new_endpoint_under_a_new_run_id)
{
    make_graph(1, 2, (wb_qos){0});
    void *node = open_joined(0);
    const char *stale = wb_pairs_address(node);
    wb_pairs.disconnect(node, 2);
    assert_ok(wb_pairs_renew(node, 2, 1));
    assert_ok(try_open(2, (uint32_t[3]){0, 0, 1}));
    assert_int_equal(wb_pairs.connect(world.nodes[1], 0, stale), WB_FAILED);
    assert_ok(wb_pairs.connect(world.nodes[1], 0, wb_pairs_address(node)));
    assert_ok(wb_pairs.connect(node, 2, wb_pairs_address(world.nodes[1])));
    assert_string_equal(world.ends[2].peer, "1.2.3.4:3 and more");
    assert_string_equal(world.ends[3].peer, "1.2.3.4:2 and more");
    assert_string_equal(world.ends[2].config->run_id, world.ends[3].config->run_id);
    for (size_t one = 0; one < 3; one++) {
        const wb_config *other = world.ends[(one + 1) % 3].config;
        assert_string_not_equal(world.ends[one].config->run_id, other->run_id);
        assert_string_not_equal(world.ends[one].config->scratch_dir, other->scratch_dir);
    }
}

TEST(a_transport_with_no_far_end_is_unsupported)
{
    world.duplex.medium = WB_MEDIUM_NONE;
    make_graph(1, 2, (wb_qos){0});
    assert_int_equal(try_open(0, (uint32_t[3]){0}), WB_UNSUPPORTED);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_message_goes_to_all_subscribers_once_or_to_none),
        CASE(a_best_effort_subscriber_that_is_behind_loses_and_holds_up_nobody),
        CASE(a_send_that_may_sleep_is_named_and_is_no_best_effort),
        CASE(plain_datagrams_are_not_called_reliable),
        CASE(a_failed_pair_is_an_error_unless_its_far_end_has_ended),
        CASE(publishers_take_turns_and_an_ended_one_is_read_out),
        CASE(a_restarted_node_meets_a_new_endpoint_under_a_new_run_id),
        CASE(a_transport_with_no_far_end_is_unsupported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
