/* Participants as the nodes of a graph have them, on a simulated network: node 0 is the hub. */
#include "rtps_network.h"
#include "unit.h"

#include <stdio.h>

#define TIMEOUT_NS (50 * WB_SECOND)
#define PERIOD_NS (10 * WB_MS)
#define QUIET_NS (PERIOD_NS * 5 / 4)

enum { SPOKES = NETWORK_NODES - 1, HISTORY = 64, MAX_BYTES = 4000, SMALL = 64 };

static const wb_rtps_topic topic = {"topic", "type", NULL, true};

typedef struct graph {
    network net;
    uint32_t kinds[WB_RTPS_DATA_FRAG + 1]; /* submessages since the match */
    wb_rtps_writer_config writing;
    wb_rtps_reader_config reading;
    wb_rtps_writer *writer;
    wb_rtps_reader *readers[NETWORK_NODES];
} graph;

static bool count_kinds(void *context, const wb_rtps_submessage *submessage)
{
    graph *self = context;
    self->kinds[submessage->kind]++;
    return false;
}

static void prepare(graph *self)
{
    *self = (graph){.net = {.drops = count_kinds, .context = self},
                    .writing = {.depth = HISTORY,
                                .batch = 1,
                                .max_readers = SPOKES,
                                .fragment_bytes = 1344,
                                .max_sample_bytes = MAX_BYTES,
                                .heartbeat_ns = WB_MS,
                                .quiet_ns = QUIET_NS},
                    .reading = {.depth = HISTORY + 1,
                                .max_sample_bytes = MAX_BYTES,
                                .acknowledges_reads = true,
                                .asks_unprompted = true}};
}

static void seek(graph *self, uint32_t node, uint32_t other)
{
    wb_rtps_participant_seek(self->net.nodes[node].participant, other,
                             &(wb_rtps_scope){network_locator(other), 1});
}

static void add_subscriber(graph *self, uint32_t node)
{
    self->readers[node] = wb_rtps_participant_add_reader(network_join_graph(&self->net, node, 1),
                                                         &topic, &self->reading);
    seek(self, 0, node);
    seek(self, node, 0);
}

static void settle(graph *self, uint32_t readers)
{
    network_await_audience(&self->net, self->writer, readers);
    network_run(&self->net, 20 * WB_MS);
    memset(self->kinds, 0, sizeof self->kinds);
    self->net.datagrams = 0;
}

static void fan_out(graph *self, uint32_t readers)
{
    self->writer = wb_rtps_participant_add_writer(network_join_graph(&self->net, 0, 1), &topic,
                                                  &self->writing);
    for (uint32_t node = 1; node <= readers; node++) {
        add_subscriber(self, node);
    }
    settle(self, readers);
}

static bool publish(graph *self, uint64_t number, size_t length)
{
    return write_numbered(self->writer, number, length, self->net.now_ns);
}

static void publish_lost(graph *self, uint64_t number, size_t length)
{
    self->net.loss = 1;
    assert_true(publish(self, number, length));
    self->net.loss = 0;
}

static void expect(wb_rtps_reader *reader, uint64_t number, size_t length)
{
    assert_numbered(wb_rtps_reader_peek(reader), number, length);
    wb_rtps_reader_release(reader);
}

static size_t length_of(uint64_t number)
{
    return number % 5 == 0 ? MAX_BYTES : SMALL;
}

static void stream_to_slow_and_quick_readers(uint64_t seed)
{
    enum { SAMPLES = 400 };
    const double trouble = 0.1 * (double)(seed % 4);
    graph self;
    prepare(&self);
    self.net.random.state = seed;
    self.net.loss = self.net.duplication = self.net.reordering = trouble;
    self.writing.depth = seed % 5 ? HISTORY : 1;
    self.reading.depth = self.writing.depth + 1;
    self.reading.repair_fragments = (uint32_t)(seed % 7);
    if (seed % 3 == 0) {
        self.writing.group = self.reading.group = network_group;
    }
    fan_out(&self, SPOKES);

    uint64_t written = 0;
    uint64_t read[NETWORK_NODES] = {0};
    for (uint64_t tick = 0; read[1] + read[2] + read[3] < SPOKES * SAMPLES; tick++) {
        while (written < SAMPLES && publish(&self, written, length_of(written))) {
            written++;
        }
        network_tick(&self.net);
        assert_true(self.net.now_ns < TIMEOUT_NS);
        for (size_t node = 1; node <= SPOKES; node++) {
            if (tick % (node * node * node) == 0 &&
                wb_rtps_reader_peek(self.readers[node]) != NULL) {
                expect(self.readers[node], read[node], length_of(read[node]));
                read[node]++;
            }
        }
    }
    /* A slow reader holds the writer back. It does not drop what it has no room for. */
    assert_int_equal(self.writer->repairs > 0, trouble > 0);
    network_free(&self.net);
}

TEST(slow_and_quick_readers_get_everything_through_loss_by_unicast_and_multicast)
{
    for (uint64_t seed = 1; seed <= 36; seed++) {
        stream_to_slow_and_quick_readers(seed);
    }
}

TEST(a_writer_is_held_up_until_its_samples_are_read)
{
    graph self;
    prepare(&self);
    fan_out(&self, 1);
    for (uint64_t number = 0; number < HISTORY; number++) {
        assert_true(publish(&self, number, SMALL));
    }
    network_run(&self.net, 300 * WB_MS);
    assert_false(publish(&self, HISTORY, SMALL));
    for (uint64_t number = 0; number < HISTORY / 2; number++) {
        expect(self.readers[1], number, SMALL);
    }
    network_run(&self.net, 2 * NETWORK_TICK_NS);
    assert_true(publish(&self, HISTORY, SMALL));
    network_free(&self.net);
}

TEST(a_paced_writer_sends_few_heartbeats_and_then_has_no_timer)
{
    enum { SAMPLES = 168 };
    graph self;
    prepare(&self);
    fan_out(&self, 1);
    for (uint64_t number = 0; number < SAMPLES; number++) {
        assert_true(publish(&self, number, SMALL));
        network_tick(&self.net);
        expect(self.readers[1], number, SMALL);
        network_run(&self.net, PERIOD_NS);
    }
    network_run(&self.net, QUIET_NS);
    assert_true(all_acknowledged(self.writer));
    assert_int_equal(self.kinds[WB_RTPS_HEARTBEAT], SAMPLES / (HISTORY / 4) + 1);
    assert_int_equal(self.kinds[WB_RTPS_ACKNACK], self.kinds[WB_RTPS_HEARTBEAT]);
    for (size_t node = 0; node < 2; node++) {
        assert_true(wb_rtps_participant_advance(self.net.nodes[node].participant, true,
                                                self.net.now_ns) > self.net.now_ns + 5 * WB_SECOND);
    }
    network_free(&self.net);
}

TEST(the_next_sample_shows_up_a_loss_and_the_writer_then_stops_being_quiet)
{
    graph self;
    prepare(&self);
    fan_out(&self, 1);
    publish_lost(&self, 0, SMALL);
    network_run(&self.net, PERIOD_NS);
    assert_int_equal(self.kinds[WB_RTPS_HEARTBEAT], 0);
    assert_true(publish(&self, 1, SMALL));
    network_run(&self.net, 4 * NETWORK_TICK_NS);
    expect(self.readers[1], 0, SMALL);
    expect(self.readers[1], 1, SMALL);

    network_run(&self.net, PERIOD_NS);
    publish_lost(&self, 2, SMALL);
    network_run(&self.net, 2 * WB_MS);
    expect(self.readers[1], 2, SMALL);
    network_free(&self.net);
}

TEST(a_lost_last_sample_is_repaired_after_the_quiet_time)
{
    graph self;
    prepare(&self);
    fan_out(&self, 1);
    publish_lost(&self, 0, SMALL);
    network_run(&self.net, QUIET_NS + WB_MS);
    expect(self.readers[1], 0, SMALL);
    network_free(&self.net);
}

TEST(a_sample_goes_once_to_a_group_and_its_repair_to_one_reader)
{
    graph self;
    prepare(&self);
    self.writing.group = self.reading.group = network_group;
    fan_out(&self, SPOKES);
    self.net.nodes[2].unplugged = true;
    assert_true(publish(&self, 0, SMALL));
    assert_int_equal(self.net.datagrams, 1);
    network_tick(&self.net);
    self.net.nodes[2].unplugged = false;
    network_run(&self.net, 2 * QUIET_NS);
    assert_int_equal(self.kinds[WB_RTPS_DATA], SPOKES + 1);
    for (size_t node = 1; node <= SPOKES; node++) {
        expect(self.readers[node], 0, SMALL);
    }
    network_free(&self.net);
}

TEST(a_reader_that_announces_another_group_is_served_by_unicast)
{
    graph self;
    prepare(&self);
    self.writing.group = network_group;
    self.reading.group = wb_rtps_at_port(&network_group, 9);
    fan_out(&self, SPOKES);
    assert_true(publish(&self, 0, SMALL));
    assert_int_equal(self.net.datagrams, SPOKES);
    network_free(&self.net);
}

TEST(a_reader_with_a_depth_keeps_the_newest_of_all_its_writers)
{
    graph self;
    prepare(&self);
    self.writing.keep = WB_RTPS_KEEP_LAST;
    self.writing.depth = 2;
    const wb_rtps_reader_config reading = {
        .depth = 5, .max_sample_bytes = MAX_BYTES, .keep_last = 2, .asks_unprompted = true};
    wb_rtps_reader *reader =
        wb_rtps_participant_add_reader(network_join_graph(&self.net, 0, 1), &topic, &reading);
    wb_rtps_writer *writers[SPOKES];
    for (uint32_t at = 0; at < SPOKES; at++) {
        writers[at] = wb_rtps_participant_add_writer(network_join_graph(&self.net, at + 1, 1),
                                                     &topic, &self.writing);
        seek(&self, 0, at + 1);
        seek(&self, at + 1, 0);
        network_await_audience(&self.net, writers[at], 1);
    }
    for (uint64_t number = 0; number < 200; number++) {
        self.net.loss = number < 150 ? 0.3 : 0;
        assert_true(write_numbered(writers[number % SPOKES], number, MAX_BYTES, self.net.now_ns));
        network_run(&self.net, WB_MS);
    }
    expect(reader, 198, MAX_BYTES);
    expect(reader, 199, MAX_BYTES);
    assert_null(wb_rtps_reader_peek(reader));
    assert_true(self.kinds[WB_RTPS_GAP] > 0);
    network_free(&self.net);
}

TEST(a_killed_reader_is_dropped_and_its_successor_starts_with_the_next_sample)
{
    graph self;
    prepare(&self);
    self.writing.depth = 1;
    self.writing.group = self.reading.group = network_group;
    fan_out(&self, 2);
    self.net.nodes[2].unplugged = true;
    network_leave(&self.net, 2);
    assert_true(publish(&self, 0, SMALL));
    network_tick(&self.net);
    expect(self.readers[1], 0, SMALL);
    network_run(&self.net, 100 * WB_MS);
    assert_false(publish(&self, 1, SMALL));
    wb_rtps_participant_seek(self.net.nodes[0].participant, 2, &(wb_rtps_scope){0});
    assert_true(publish(&self, 1, SMALL));
    network_tick(&self.net);
    expect(self.readers[1], 1, SMALL);

    add_subscriber(&self, 2);
    settle(&self, 2);
    assert_true(publish(&self, 2, SMALL));
    network_tick(&self.net);
    expect(self.readers[1], 2, SMALL);
    expect(self.readers[2], 2, SMALL);
    network_free(&self.net);
}

TEST(hundreds_of_topics_match_through_loss_and_stay_apart)
{
    enum { TOPICS = 512 };
    static char names[TOPICS][8];
    wb_rtps_writer *writers[TOPICS];
    wb_rtps_reader *readers[TOPICS];
    graph self;
    prepare(&self);
    self.writing.depth = self.reading.depth = 2;
    wb_rtps_participant *from = network_join_graph(&self.net, 0, TOPICS);
    wb_rtps_participant *to = network_join_graph(&self.net, 1, TOPICS);
    for (size_t at = 0; at < TOPICS; at++) {
        snprintf(names[at], sizeof names[at], "t%zu", at);
        const wb_rtps_topic named = {names[at], "type", NULL, true};
        writers[at] = wb_rtps_participant_add_writer(from, &named, &self.writing);
        readers[at] = wb_rtps_participant_add_reader(to, &named, &self.reading);
    }
    assert_null(wb_rtps_participant_add_writer(from, &topic, &self.writing));
    seek(&self, 0, 1);
    seek(&self, 1, 0);
    self.net.loss = 0.2;
    for (size_t at = 0; at < TOPICS; at++) {
        network_await_audience(&self.net, writers[at], 1);
    }
    self.net.loss = 0;
    for (size_t at = 0; at < TOPICS; at++) {
        assert_true(write_numbered(writers[at], at, SMALL, self.net.now_ns));
    }
    network_tick(&self.net);
    for (size_t at = 0; at < TOPICS; at++) {
        expect(readers[at], at, SMALL);
        assert_null(wb_rtps_reader_peek(readers[at]));
    }
    network_free(&self.net);
}

static void count_datagrams(void *context, const wb_rtps_burst *burst)
{
    *(size_t *)context += burst->count;
}

TEST(hundreds_of_readers_that_join_one_by_one_get_a_few_heartbeats_each)
{
    enum { READERS = 511 };
    graph self;
    prepare(&self);
    self.writing.max_readers = READERS;
    size_t heartbeats = 0;
    static wb_rtps_outbox outbox;
    wb_rtps_outbox_init(&outbox, &(wb_rtps_prefix){{1}}, NETWORK_DATAGRAM_BYTES,
                        (wb_rtps_sink){count_datagrams, &heartbeats});
    wb_rtps_writer writer;
    assert_true(wb_rtps_writer_init(&writer, 0x102, &self.writing, &outbox));
    for (uint32_t at = 1; at <= READERS; at++) {
        wb_rtps_writer_match(&writer, &(wb_rtps_guid){.entity = at << 8}, &network_group, true);
        wb_rtps_writer_advance(&writer, at * 100 * WB_US);
    }
    assert_in_range(heartbeats, READERS, 4 * READERS);
    wb_rtps_writer_destroy(&writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            slow_and_quick_readers_get_everything_through_loss_by_unicast_and_multicast),
        cmocka_unit_test(a_writer_is_held_up_until_its_samples_are_read),
        cmocka_unit_test(a_paced_writer_sends_few_heartbeats_and_then_has_no_timer),
        cmocka_unit_test(the_next_sample_shows_up_a_loss_and_the_writer_then_stops_being_quiet),
        cmocka_unit_test(a_lost_last_sample_is_repaired_after_the_quiet_time),
        cmocka_unit_test(a_sample_goes_once_to_a_group_and_its_repair_to_one_reader),
        cmocka_unit_test(a_reader_that_announces_another_group_is_served_by_unicast),
        cmocka_unit_test(a_reader_with_a_depth_keeps_the_newest_of_all_its_writers),
        cmocka_unit_test(a_killed_reader_is_dropped_and_its_successor_starts_with_the_next_sample),
        cmocka_unit_test(hundreds_of_topics_match_through_loss_and_stay_apart),
        cmocka_unit_test(hundreds_of_readers_that_join_one_by_one_get_a_few_heartbeats_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
