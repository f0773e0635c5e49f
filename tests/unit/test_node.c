/* The loop of a node, on a scripted table and a virtual clock, so that every figure is exact. */
#include "unit.h"

#include "base/payload.h"
#include "measure/link.h"
#include "measure/node.h"
#include "measure/node_subscription.h"
#include "model/fanout.h"
#include "stats/encoding.h"

#include <stdlib.h>

enum { BYTES = 64, MOST = 4096, PUBLISHER = 0, SUBSCRIBER = 1 };

#define START_NS (1000 * WB_SECOND)

typedef struct parcel {
    int64_t at_ns;
    uint64_t word;
    int64_t time_ns;
    bool damaged;
    bool taken;
} parcel;

/* Its times count from the start of the timed part. */
static struct {
    wb_pool *pool;
    wb_graph graph;
    wb_schedule schedule;
    wb_pubsub table;
    wb_wait wait;
    int64_t link_delay_ns;
    wb_medium medium;
    int64_t interrupt_ns;
    int64_t now;
    parcel in[MOST];
    size_t in_count;
    parcel out[MOST];
    size_t out_count;
    int64_t full_from_ns;
    int64_t full_until_ns;
    int64_t publish_ns; /* what a message costs */
    uint64_t expected;
    uint64_t receives;
    uint64_t hooks;
    wb_node_stage last_stage;
    wb_watch watch;
    uint8_t *bytes;
    wb_error error;
} world;

/* These two take the place of the C library's. */
int clock_gettime(clockid_t clock, struct timespec *time) // NOLINT(readability-inconsistent-*)
{
    const int64_t now = START_NS + world.schedule.warmup_ns + world.now;
    *time = wb_timespec(clock == CLOCK_PROCESS_CPUTIME_ID ? now / 4 : now);
    return 0;
}

int nanosleep(const struct timespec *span, struct timespec *left) // NOLINT(readability-incons*)
{
    (void)left;
    world.now += span->tv_sec * WB_SECOND + span->tv_nsec;
    return 0;
}

static wb_status fake_open(const wb_node_config *config, void **node, char *address)
{
    *node = (void *)config;
    address[0] = '\0';
    return WB_OK;
}

static wb_status fake_ready(void *node, uint32_t topic)
{
    (void)node, (void)topic;
    return world.now >= -world.schedule.warmup_ns ? WB_OK : WB_AGAIN;
}

static bool is_full(void)
{
    return world.now >= world.full_from_ns && world.now < world.full_until_ns;
}

static wb_status fake_publish(void *node, uint32_t topic, const void *bytes, size_t length)
{
    (void)node, (void)topic;
    if (is_full()) {
        return WB_AGAIN;
    }
    uint8_t *fill = wb_payload_new(BYTES);
    assert_true(length == BYTES && wb_payload_intact(fill, bytes, length));
    free(fill);
    assert_true(world.out_count < MOST);
    world.out[world.out_count++] = (parcel){.at_ns = world.now,
                                            .word = wb_payload_sequence(bytes),
                                            .time_ns = wb_payload_time_ns(bytes)};
    world.now += world.publish_ns;
    return WB_OK;
}

static wb_status fake_claim(void *node, uint32_t topic, size_t length, void **bytes)
{
    (void)node, (void)topic;
    *bytes = memset(world.bytes, 0, length);
    return is_full() ? WB_AGAIN : WB_OK;
}

static wb_status fake_commit(void *node, uint32_t topic)
{
    return fake_publish(node, topic, world.bytes, BYTES);
}

static wb_status fake_receive(void *node, uint32_t *topic, wb_message *message, int64_t timeout_ns)
{
    (void)node;
    assert_true(timeout_ns == 0 || (timeout_ns > 0 && world.wait == WB_WAIT_BLOCK));
    world.receives++;
    parcel *next = NULL;
    for (parcel *at = world.in; at < world.in + world.in_count; at++) {
        next = !at->taken && (next == NULL || at->at_ns < next->at_ns) ? at : next;
    }
    /* It oversleeps as poll() does, and an empty look takes a moment. */
    const int64_t until_ns = world.now + (timeout_ns > 0 ? timeout_ns + timeout_ns / 1000 : WB_US);
    if (next == NULL || next->at_ns > until_ns) {
        world.now = until_ns;
        return WB_AGAIN;
    }
    world.now = WB_MAX(world.now, next->at_ns);
    next->taken = true;
    free(world.bytes);
    world.bytes = wb_payload_new(BYTES);
    wb_payload_stamp(world.bytes, next->word, next->time_ns);
    world.bytes[BYTES - 1] ^= next->damaged;
    *topic = 0;
    *message = (wb_message){world.bytes, BYTES};
    return WB_OK;
}

static void fake_close(void *node)
{
    (void)node;
}

static wb_status hook(void *context, wb_node *node)
{
    (void)context;
    world.hooks++;
    if (world.interrupt_ns > 0) {
        wb_node_cut_short(node, world.interrupt_ns);
        world.interrupt_ns = 0;
    }
    world.last_stage = wb_node_stage_of(node);
    if (world.last_stage == WB_NODE_PUBLISHED) {
        wb_node_expect(node, &world.expected);
    } else if (world.last_stage == WB_NODE_DRAINED) {
        wb_node_finish(node);
    }
    return WB_OK;
}

/* One publisher and one subscriber: 100 messages, one each 10 ms, with a deadline of 5 ms. */
static int set_up(__attribute__((unused)) void **state)
{
    memset(&world, 0, sizeof world);
    world.pool = wb_pool_new();
    world.graph = wb_graph_fanout(world.pool, 1, 1, BYTES, 100, 5 * WB_MS, (wb_qos){0});
    world.schedule.duration_ns = WB_SECOND;
    world.table = (wb_pubsub){.struct_size = sizeof(wb_pubsub),
                              .open = fake_open,
                              .ready = fake_ready,
                              .publish = fake_publish,
                              .receive = fake_receive,
                              .close = fake_close};
    world.wait = WB_WAIT_BLOCK;
    world.expected = 100;
    world.bytes = wb_payload_new(BYTES);
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    free(world.bytes);
    wb_pool_free(world.pool);
    return 0;
}

static const wb_graph_report *run_life(uint32_t number, const wb_graph_report *earlier)
{
    const wb_transport transport = {
        .medium = world.medium, .max_payload_bytes = BYTES, .pubsub = &world.table};
    const wb_config common = {.wait = world.wait, .error = &world.error};
    const wb_node_plan plan = {.graph = &world.graph,
                               .node = number,
                               .schedule = world.schedule,
                               .transport = &transport,
                               .common = &common,
                               .link_delay_ns = world.link_delay_ns,
                               .earlier = earlier};
    world.now = earlier != NULL ? world.now : -world.schedule.warmup_ns - 3 * WB_MS;
    wb_node *node;
    assert_ok(wb_node_open(&plan, &node));
    while (wb_node_match(node) == WB_AGAIN) {
        assert_contains(world.error.text, "has not found all the others on fanout");
        world.now += WB_MS;
    }
    assert_ok(wb_node_run(node, START_NS, &world.watch, hook, NULL));
    world.last_stage = wb_node_stage_of(node);
    wb_graph_report *report = wb_pool_alloc(world.pool, 1, sizeof *report);
    assert_ok(wb_node_make_report(node, world.pool, report));
    wb_node_close(node);
    return report;
}

static uint64_t run_publisher(void)
{
    return run_life(PUBLISHER, NULL)->publications[0].sent;
}

static wb_subscription_report run_subscriber(void)
{
    return run_life(SUBSCRIBER, NULL)->subscriptions[0];
}

static parcel *arrives(uint32_t place, int64_t number, int64_t latency_ns)
{
    const wb_cadence cadence = wb_cadence_of(&world.graph, &world.schedule, 0, place);
    const int64_t due_ns = wb_cadence_due_ns(&cadence, number);
    world.in[world.in_count] = (parcel){
        .at_ns = due_ns + latency_ns, .word = wb_sequence_word(place, number), .time_ns = due_ns};
    return &world.in[world.in_count++];
}

static void arrive(int64_t from, int64_t to, int64_t latency_ns)
{
    for (int64_t number = from; number < to; number++) {
        arrives(0, number, latency_ns);
    }
}

static uint64_t samples_of(const wb_subscription_report *report, int64_t latency_ns)
{
    wb_histogram *samples = wb_histogram_new();
    assert_ok(wb_histogram_decode(report->latency, strlen(report->latency), samples, &world.error));
    assert_int_equal(samples->total, report->received);
    const uint64_t count = samples->counts[wb_histogram_bucket(latency_ns)];
    free(samples);
    return count;
}

static void add_event(wb_graph_event event)
{
    *WB_APPEND(world.pool, world.graph.events, world.graph.event_count) = event;
}

TEST(a_paced_publisher_sends_each_message_when_it_is_due_under_every_wait)
{
    world.graph.topics[0].topic.rate_hz = 1000;
    world.schedule = (wb_schedule){.warmup_ns = 3 * WB_MS, .duration_ns = 20 * WB_MS};
    for (world.wait = WB_WAIT_SPIN; world.wait <= WB_WAIT_BLOCK; world.wait++) {
        world.out_count = 0;
        assert_int_equal(run_publisher(), 20);
        assert_int_equal(world.out_count, 23);
        for (int64_t at = 0; at < 23; at++) {
            assert_int_equal(world.out[at].word, wb_sequence_word(0, at - 3));
            assert_int_equal(world.out[at].time_ns, (at - 3) * WB_MS);
            assert_in_range(world.out[at].at_ns - world.out[at].time_ns, 0, 2 * WB_US);
        }
    }
}

TEST(a_claimed_slot_gets_every_byte)
{
    world.table.publish = NULL;
    world.table.claim = fake_claim;
    world.table.commit = fake_commit;
    assert_int_equal(run_publisher(), 100);
    assert_int_equal(world.out_count, 100);
}

TEST(a_slow_topic_still_has_a_message_in_the_warm_up)
{
    world.schedule.warmup_ns = WB_MS;
    assert_int_equal(run_publisher(), 100);
    assert_int_equal(world.out_count, 101);
}

TEST(a_blocked_publisher_catches_up_with_the_times_that_were_due)
{
    world.full_from_ns = 895 * WB_MS;
    world.full_until_ns = 1500 * WB_MS;
    assert_int_equal(run_publisher(), 100);
    assert_int_equal(world.out[90].time_ns, 900 * WB_MS);
    assert_in_range(world.out[90].at_ns, 1500 * WB_MS, 1502 * WB_MS);
}

TEST(a_publisher_that_stays_blocked_leaves_the_rest_unsent)
{
    world.full_from_ns = 295 * WB_MS;
    world.full_until_ns = WB_NEVER;
    assert_int_equal(run_publisher(), 30);
    assert_in_range(world.now, 2200 * WB_MS, 2210 * WB_MS);

    world.schedule.count = 50;
    assert_int_equal(run_publisher(), 30);
    assert_in_range(world.now, 5300 * WB_MS, 5310 * WB_MS);
}

TEST(an_unpaced_publisher_stamps_the_send_and_stops_at_the_duration_or_the_count)
{
    world.graph.topics[0].topic.rate_hz = 0;
    world.schedule = (wb_schedule){.warmup_ns = WB_MS, .duration_ns = 10 * WB_MS};
    world.publish_ns = 199 * WB_US; /* and 1 us for a look at what has come */
    assert_int_equal(run_publisher(), 50);
    assert_int_equal(world.out_count, 55);
    for (int64_t at = 0; at < 55; at++) {
        assert_int_equal(world.out[at].word, wb_sequence_word(0, at - 5));
        assert_int_equal(world.out[at].time_ns, world.out[at].at_ns);
    }
    world.schedule.count = 777;
    assert_int_equal(run_publisher(), 777);
}

TEST(a_subscriber_ends_as_soon_as_all_has_come)
{
    world.schedule.warmup_ns = 20 * WB_MS;
    arrive(-2, 100, 700);
    const wb_graph_report *report = run_life(SUBSCRIBER, NULL);
    const wb_subscription_report *got = &report->subscriptions[0];
    assert_int_equal(got->received, 100);
    assert_int_equal(samples_of(got, 700), 100);
    assert_int_equal(got->late + got->duplicated + got->corrupt + got->reordered, 0);
    assert_int_equal(got->longest_gap_ns, 10 * WB_MS);
    assert_int_equal(got->match_ns, 3 * WB_MS);
    assert_in_range(world.now, WB_SECOND, WB_SECOND + WB_US);
    assert_in_range(report->cpu_span_ns, WB_SECOND, WB_SECOND + WB_US);
    assert_in_range(report->cpu_ns, 250 * WB_MS, 253 * WB_MS);
}

TEST(late_and_overtaken_messages_are_samples_and_bad_ones_are_not)
{
    arrive(0, 10, 700);
    arrives(0, 10, 35 * WB_MS);
    arrives(0, 10, 36 * WB_MS);
    arrives(0, 5, 900);
    arrives(0, 11, 700)->damaged = true;
    arrives(0, 12, 700)->time_ns++;
    arrives(0, 13, 700)->word |= UINT64_C(1) << WB_NUMBER_BITS;
    arrive(14, 99, 700);
    arrives(0, 99, 900 * WB_MS);
    arrives(0, 100, 700);
    const wb_subscription_report got = run_subscriber();
    assert_int_equal(got.received, 97);
    assert_int_equal(got.late, 2);
    assert_int_equal(got.duplicated, 2);
    assert_int_equal(got.corrupt, 4);
    assert_int_equal(samples_of(&got, 35 * WB_MS), 1);
    assert_int_equal(samples_of(&got, 900 * WB_MS), 1);
    assert_int_equal(got.longest_gap_ns, 910 * WB_MS - 700);
    assert_in_range(world.now, 2890 * WB_MS, 2900 * WB_MS);
}

TEST(a_repair_that_backs_off_over_a_link_is_late_and_not_lost)
{
    world.link_delay_ns = WB_MS;
    arrive(0, 98, 700);
    arrives(0, 98, 3200 * WB_MS);
    const wb_subscription_report got = run_subscriber();
    assert_int_equal(got.received, 99);
    assert_int_equal(samples_of(&got, 3200 * WB_MS), 1);
    assert_in_range(world.now, 9180 * WB_MS, 9190 * WB_MS);
}

/* How long a subscriber waits, after the round's end, for messages that never come. */
static int64_t waited_ms(wb_reliability reliability, uint32_t depth, wb_medium medium)
{
    world.graph.topics[0].topic.qos = (wb_qos){reliability, depth};
    world.medium = medium;
    run_subscriber();
    return (world.now - WB_SECOND) / (10 * WB_MS) * 10;
}

TEST(the_wait_for_missing_messages_is_long_wherever_a_link_may_still_repair_them)
{
    assert_int_equal(waited_ms(WB_RELIABLE, 0, WB_MEDIUM_TCP), 1000);
    assert_int_equal(waited_ms(WB_RELIABLE, 10, WB_MEDIUM_TCP), 250);
    world.link_delay_ns = 100 * WB_MS;
    assert_int_equal(waited_ms(WB_BEST_EFFORT, 0, WB_MEDIUM_UDP), 350);
    assert_int_equal(waited_ms(WB_BEST_EFFORT, 0, WB_MEDIUM_TCP), 5300);
    assert_int_equal(waited_ms(WB_RELIABLE, 10, WB_MEDIUM_UDP), 5300);
    add_event((wb_graph_event){.kind = WB_EVENT_CUT, .at_ns = WB_MS, .for_ns = 900 * WB_MS});
    assert_int_equal(waited_ms(WB_RELIABLE, 0, WB_MEDIUM_UDP), 6200);
    world.interrupt_ns = WB_SECOND;
    assert_int_equal(waited_ms(WB_RELIABLE, 0, WB_MEDIUM_UDP), 2000);
}

TEST(an_overtaken_message_is_counted_once)
{
    arrive(0, 10, 700);
    arrives(0, 10, 35 * WB_MS);
    arrive(11, 100, 700);
    const wb_subscription_report got = run_subscriber();
    assert_int_equal(got.received, 100);
    assert_int_equal(got.reordered, 1);
}

TEST(a_number_that_was_lost_a_window_ago_does_not_admit_a_duplicate)
{
    world.graph.topics[0].topic.rate_hz = 0;
    wb_subscription counts;
    assert_ok(wb_subscription_start(&counts, &world.graph, &world.schedule, 0, WB_NEVER, NULL,
                                    &world.error));
    for (uint64_t number = 1; number <= counts.window; number++) {
        assert_int_equal(wb_subscription_take(&counts, number, 0, 1), WB_ARRIVAL_SAMPLE);
    }
    assert_int_equal(wb_subscription_take(&counts, counts.window, 0, 1), WB_ARRIVAL_BAD);
    wb_subscription_free(&counts);
}

TEST(a_bucket_counts_beyond_32_bits)
{
    wb_subscription counts;
    assert_ok(wb_subscription_start(&counts, &world.graph, &world.schedule, 0, WB_NEVER, NULL,
                                    &world.error));
    counts.counts.received = counts.low_counts[700] = UINT32_MAX;
    wb_subscription_take(&counts, 0, 0, 700);
    wb_subscription_report report;
    assert_ok(wb_subscription_make_report(&counts, world.pool, &report, &world.error));
    assert_int_equal(samples_of(&report, 700), UINT64_C(1) << 32);
    wb_subscription_free(&counts);
}

TEST(a_slow_reader_works_after_each_message_and_loses_none_of_its_backlog)
{
    world.graph.nodes[SUBSCRIBER].work_ns = 50 * WB_MS;
    arrive(0, 100, 0);
    const wb_subscription_report got = run_subscriber();
    assert_int_equal(got.received, 100);
    assert_int_equal(got.unworked, 100 - 2200 / 50);
    assert_int_equal(got.late, 99);
    assert_int_equal(samples_of(&got, 40 * WB_MS), 1);
    assert_int_equal(samples_of(&got, 400 * WB_MS), 1);
}

TEST(an_idle_node_that_blocks_wakes_ten_times_a_second_and_beats)
{
    world.expected = 0;
    run_subscriber();
    assert_in_range(world.receives, 10, 13);
    assert_in_range(world.watch.beats, 10, 13);
}

TEST(a_restarted_publisher_stops_on_time_and_rejoins_the_schedule)
{
    add_event(
        (wb_graph_event){.kind = WB_EVENT_RESTART, .at_ns = 300 * WB_MS, .target = PUBLISHER});
    const wb_graph_report *first = run_life(PUBLISHER, NULL);
    assert_int_equal(world.last_stage, WB_NODE_RESTARTING);
    assert_int_equal(first->publications[0].sent, 30);
    world.now = 445 * WB_MS;
    const wb_graph_report *second = run_life(PUBLISHER, first);
    assert_int_equal(world.last_stage, WB_NODE_DRAINED);
    assert_int_equal(second->restarts, 1);
    assert_int_equal(second->publications[0].sent, 30 + 55);
    assert_int_equal(world.out[30].word, 45);
    assert_in_range(second->cpu_span_ns, 855 * WB_MS, 856 * WB_MS);
}

TEST(a_restarted_subscriber_keeps_its_counts_and_takes_nothing_twice)
{
    add_event(
        (wb_graph_event){.kind = WB_EVENT_RESTART, .at_ns = 300 * WB_MS, .target = SUBSCRIBER});
    arrive(0, 31, 0);
    const wb_graph_report *first = run_life(SUBSCRIBER, NULL);
    assert_int_equal(first->subscriptions[0].fresh_ns[0], WB_NO_TIME);
    world.in_count = 0;
    world.now = 445 * WB_MS;
    arrives(0, 29, 160 * WB_MS);
    arrive(46, 100, 700);
    const wb_subscription_report got = run_life(SUBSCRIBER, first)->subscriptions[0];
    assert_int_equal(got.received, first->subscriptions[0].received + 54);
    assert_in_range(samples_of(&got, 0), 30, 31);
    assert_int_equal(got.duplicated, 1);
    assert_int_equal(got.fresh_ns[0], 460 * WB_MS + 700);
    assert_in_range(got.longest_gap_ns, 160 * WB_MS, 171 * WB_MS);
    assert_int_equal(got.match_ns, 3 * WB_MS);
}

TEST(recovery_needs_a_fresh_message_from_every_publisher)
{
    world.graph = wb_graph_fanout(world.pool, 2, 1, BYTES, 100, 0, (wb_qos){0});
    add_event((wb_graph_event){.kind = WB_EVENT_CUT, .at_ns = 100 * WB_MS, .for_ns = 400 * WB_MS});
    add_event((wb_graph_event){.kind = WB_EVENT_CUT, .at_ns = 200 * WB_MS, .for_ns = 10 * WB_MS});
    add_event((wb_graph_event){.kind = WB_EVENT_CUT, .at_ns = 900 * WB_MS, .for_ns = 10 * WB_MS});
    arrive(0, 100, 700);
    const parcel *stale = arrives(1, 30, 300 * WB_MS);
    const parcel *fresh = arrives(1, 70, 700);
    const wb_subscription_report got = run_life(2, NULL)->subscriptions[0];
    assert_int_equal(got.fresh_ns[0], fresh->at_ns);
    assert_int_equal(got.fresh_ns[1], stale->at_ns);
    assert_int_equal(got.fresh_ns[2], WB_NO_TIME);
    assert_int_equal(got.late, 0);
}

TEST(equal_rates_do_not_fire_together_and_stay_within_the_duration)
{
    world.graph = wb_graph_fanout(world.pool, 16, 1, BYTES, 2.6, 0, (wb_qos){0});
    for (uint32_t one = 0; one < 16; one++) {
        const wb_cadence cadence = wb_cadence_of(&world.graph, &world.schedule, 0, one);
        assert_int_equal(cadence.count, 3);
        assert_in_range(wb_cadence_due_ns(&cadence, 2), 0, WB_SECOND - 1);
        for (uint32_t other = 0; other < one; other++) {
            const int64_t phase_ns =
                wb_cadence_of(&world.graph, &world.schedule, 0, other).phase_ns;
            assert_true(llabs(phase_ns - cadence.phase_ns) > 5 * WB_MS);
        }
    }
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_paced_publisher_sends_each_message_when_it_is_due_under_every_wait),
        CASE(a_claimed_slot_gets_every_byte),
        CASE(a_slow_topic_still_has_a_message_in_the_warm_up),
        CASE(a_blocked_publisher_catches_up_with_the_times_that_were_due),
        CASE(a_publisher_that_stays_blocked_leaves_the_rest_unsent),
        CASE(an_unpaced_publisher_stamps_the_send_and_stops_at_the_duration_or_the_count),
        CASE(a_subscriber_ends_as_soon_as_all_has_come),
        CASE(late_and_overtaken_messages_are_samples_and_bad_ones_are_not),
        CASE(a_repair_that_backs_off_over_a_link_is_late_and_not_lost),
        CASE(the_wait_for_missing_messages_is_long_wherever_a_link_may_still_repair_them),
        CASE(an_overtaken_message_is_counted_once),
        CASE(a_number_that_was_lost_a_window_ago_does_not_admit_a_duplicate),
        CASE(a_bucket_counts_beyond_32_bits),
        CASE(a_slow_reader_works_after_each_message_and_loses_none_of_its_backlog),
        CASE(an_idle_node_that_blocks_wakes_ten_times_a_second_and_beats),
        CASE(a_restarted_publisher_stops_on_time_and_rejoins_the_schedule),
        CASE(a_restarted_subscriber_keeps_its_counts_and_takes_nothing_twice),
        CASE(recovery_needs_a_fresh_message_from_every_publisher),
        CASE(equal_rates_do_not_fire_together_and_stay_within_the_duration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
