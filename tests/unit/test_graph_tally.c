/* From the reports of nodes to the figures of a topic. */
#include "unit.h"

#include "measure/graph_tally.h"
#include "model/fanout.h"
#include "stats/encoding.h"

#include <stdlib.h>

/* Two publishers of 100 messages each, then two subscribers. */
static struct {
    wb_pool *pool;
    wb_graph graph;
    wb_schedule schedule;
    wb_graph_event event;
    wb_publication_report sent[2];
    wb_subscription_report got[2];
    uint64_t next[2][2];
    int64_t fresh_ns[2];
    wb_graph_report reports[4];
    const wb_graph_report *present[4];
    wb_topic_tally tally;
    wb_histogram *latency;
    wb_error error;
} world;

static void receives(size_t place, uint64_t count, int64_t latency_ns)
{
    wb_histogram_clear(world.latency);
    world.latency->counts[wb_histogram_bucket(latency_ns)] = world.latency->total = count;
    char *text = wb_histogram_encode(world.latency);
    world.got[place] = (wb_subscription_report){.received = count,
                                                .latency = wb_pool_text(world.pool, "%s", text),
                                                .match_ns = 77,
                                                .last_arrival_ns = 995 * WB_MS,
                                                .longest_gap_ns = 10 * WB_MS,
                                                .next = world.next[place],
                                                .next_count = 2,
                                                .fresh_ns = &world.fresh_ns[place],
                                                .fresh_count = 1};
    free(text);
}

static int set_up(__attribute__((unused)) void **state)
{
    world = (__typeof__(world)){.pool = wb_pool_new(),
                                .schedule = {.duration_ns = WB_SECOND},
                                .latency = wb_histogram_new()};
    world.graph = wb_graph_fanout(world.pool, 2, 2, 64, 100, WB_MS, (wb_qos){0});
    for (size_t at = 0; at < 2; at++) {
        world.sent[at].sent = 100;
        receives(at, 200, 500);
        world.reports[at] =
            (wb_graph_report){.publications = &world.sent[at], .publication_count = 1};
        world.reports[2 + at] =
            (wb_graph_report){.subscriptions = &world.got[at], .subscription_count = 1};
        world.present[at] = &world.reports[at];
        world.present[2 + at] = &world.reports[2 + at];
    }
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    free(world.latency);
    wb_pool_free(world.pool);
    return 0;
}

static wb_status tally(void)
{
    return wb_graph_tally_topic(world.pool, &world.graph, &world.schedule, world.present, 0,
                                &world.tally, world.latency, &world.error);
}

static void has_event(wb_graph_event event)
{
    world.event = event;
    world.graph.events = &world.event;
    world.graph.event_count = 1;
}

TEST(an_unsent_message_is_lost_to_every_subscriber_and_misses_like_a_late_one)
{
    world.sent[1].sent = 90;
    receives(0, 190, 500);
    receives(1, 150, 2000);
    world.got[1].late = 7;
    world.got[1].last_arrival_ns = 750 * WB_MS;
    assert_ok(tally());
    assert_int_equal(world.tally.published, 200);
    assert_int_equal(world.tally.unsent, 10);
    assert_int_equal(world.tally.deliveries.sent, 400);
    assert_int_equal(world.tally.deliveries.received, 340);
    assert_int_equal(world.tally.deliveries.lost, 60);
    assert_int_equal(world.tally.deliveries.missed_deadline, 67);
    assert_int_equal((uint64_t)world.tally.deliveries.per_second, 340);
    assert_int_equal(world.latency->total, 340);
    assert_int_equal(wb_histogram_percentile(world.latency, 99), 2000);
    const wb_subscriber_tally *each = world.tally.subscribers;
    assert_string_equal(world.graph.nodes[each[1].node].name, "subscriber.2");
    assert_int_equal(each[0].deliveries.missed_deadline, 10);
    assert_int_equal(each[0].max_ns, 500);
    assert_int_equal(each[0].longest_gap_ns, 10 * WB_MS);
    assert_int_equal(each[1].p50_ns, 2000);
    assert_int_equal(each[1].longest_gap_ns, 250 * WB_MS);
    assert_int_equal(each[1].match_ns, 77);
}

TEST(arrivals_after_the_end_lower_the_rate)
{
    world.got[0].last_arrival_ns = 2 * WB_SECOND;
    assert_ok(tally());
    assert_int_equal((uint64_t)world.tally.subscribers[0].deliveries.per_second, 100);
    assert_int_equal((uint64_t)world.tally.subscribers[1].deliveries.per_second, 200);
    assert_int_equal((uint64_t)world.tally.deliveries.per_second, 200);
}

TEST(a_crashed_subscriber_loses_all_and_the_other_keeps_its_figures)
{
    world.present[2] = NULL;
    assert_ok(tally());
    assert_false(world.tally.subscribers[0].reported);
    assert_int_equal(world.tally.subscribers[0].deliveries.lost, 200);
    assert_int_equal(world.tally.subscribers[0].longest_gap_ns, WB_SECOND);
    assert_true(world.tally.subscribers[1].reported);
    assert_int_equal(world.tally.subscribers[1].deliveries.lost, 0);
}

TEST(a_crashed_publisher_sent_as_far_as_anyone_heard_it)
{
    world.present[1] = NULL;
    receives(0, 140, 500);
    receives(1, 130, 500);
    world.next[0][1] = 40;
    world.next[1][1] = 30;
    assert_ok(tally());
    assert_int_equal(world.tally.published, 200);
    assert_int_equal(world.tally.unsent, 60);

    /* The same when only its first life reported. */
    has_event((wb_graph_event){.kind = WB_EVENT_RESTART, .target = 1});
    world.present[1] = &world.reports[1];
    world.sent[1].sent = 20;
    assert_ok(tally());
    assert_int_equal(world.tally.unsent, 60);
}

TEST(unpaced_publishers_were_due_to_send_what_they_sent_unless_there_is_a_count)
{
    world.graph.topics[0].topic.rate_hz = 0;
    world.sent[0].sent = 500;
    assert_ok(tally());
    assert_int_equal(world.tally.published, 600);
    assert_int_equal(world.tally.unsent, 0);
    world.schedule.count = 500;
    assert_ok(tally());
    assert_int_equal(world.tally.published, 1000);
    assert_int_equal(world.tally.unsent, 400);
    assert_int_equal(world.tally.elapsed_ns, 995 * WB_MS);
}

TEST(recovery_runs_from_the_end_of_the_event_to_the_last_subscriber)
{
    has_event((wb_graph_event){.kind = WB_EVENT_CUT, .at_ns = 100, .for_ns = 50});
    world.fresh_ns[0] = 190;
    world.fresh_ns[1] = 160;
    assert_ok(tally());
    assert_int_equal(world.tally.recovery_ns[0], 40);
    world.fresh_ns[0] = WB_NO_TIME;
    assert_ok(tally());
    assert_int_equal(world.tally.recovery_ns[0], WB_NO_TIME);
}

TEST(a_quality_that_one_node_did_not_get_is_named)
{
    world.sent[0].given.reliability = WB_BEST_EFFORT;
    assert_ok(tally());
    assert_int_equal(world.tally.given.reliability, WB_BEST_EFFORT);
}

TEST(a_report_that_cannot_be_true_is_refused)
{
    receives(1, 201, 500);
    assert_int_equal(tally(), WB_FAILED);
    assert_contains(world.error.text, "subscriber.2: it received 201 of 200");
    world.sent[0].sent = 101;
    assert_int_equal(tally(), WB_FAILED);
    assert_contains(world.error.text, "publisher.1 sent 101");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_unsent_message_is_lost_to_every_subscriber_and_misses_like_a_late_one),
        CASE(arrivals_after_the_end_lower_the_rate),
        CASE(a_crashed_subscriber_loses_all_and_the_other_keeps_its_figures),
        CASE(a_crashed_publisher_sent_as_far_as_anyone_heard_it),
        CASE(unpaced_publishers_were_due_to_send_what_they_sent_unless_there_is_a_count),
        CASE(recovery_runs_from_the_end_of_the_event_to_the_last_subscriber),
        CASE(a_quality_that_one_node_did_not_get_is_named),
        CASE(a_report_that_cannot_be_true_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
