/* Whole participants on a simulated network: what arrives, whatever happens on the way. */
#include "rtps_network.h"
#include "unit.h"

#define PATIENCE_NS (50 * WB_SECOND)

enum { FRAGMENT_BYTES = 1344, READERS = NETWORK_NODES - 1 };

static const wb_rtps_topic reliable = {"topic", "type", NULL, true};
static const wb_rtps_topic best_effort = {"topic", "type", NULL, false};

typedef struct scene {
    network net;
    wb_rtps_writer *writer;
    wb_rtps_reader *readers[READERS];
} scene;

static wb_rtps_writer_config writing(wb_rtps_keep keep, uint32_t depth, size_t max_bytes)
{
    return (wb_rtps_writer_config){.keep = keep,
                                   .depth = depth,
                                   .batch = 1,
                                   .max_readers = READERS,
                                   .fragment_bytes = FRAGMENT_BYTES,
                                   .max_sample_bytes = max_bytes,
                                   .heartbeat_ns = WB_MS};
}

static void add_reader(scene *self, uint32_t index, const wb_rtps_topic *topic, uint32_t depth)
{
    const wb_rtps_reader_config config = {
        .depth = depth, .max_sample_bytes = self->writer->config.max_sample_bytes};
    self->readers[index] =
        wb_rtps_participant_add_reader(network_join(&self->net, index + 1, 0), topic, &config);
    network_await_audience(&self->net, self->writer, index + 1);
    while (self->readers[index]->writer_count == 0) {
        network_tick(&self->net);
    }
}

/* The writer is node 0, with one reader that can hold `reader_depth` samples. */
static void set_up(scene *self, const wb_rtps_topic *topic, wb_rtps_writer_config config,
                   uint32_t reader_depth)
{
    self->writer = wb_rtps_participant_add_writer(network_join(&self->net, 0, 0), topic, &config);
    add_reader(self, 0, topic, reader_depth);
}

static void settle(scene *self)
{
    const int64_t deadline_ns = self->net.now_ns + PATIENCE_NS;
    while (!all_acknowledged(self->writer)) {
        assert_true(self->net.now_ns < deadline_ns);
        network_tick(&self->net);
    }
}

static void expect(wb_rtps_reader *reader, uint64_t number, size_t length)
{
    assert_numbered(wb_rtps_reader_peek(reader), number, length);
    wb_rtps_reader_release(reader);
}

enum { MIXED_MAX_BYTES = 24000 };

/* Mostly small, with the sizes around one and two fragments well represented. */
static size_t mixed_length(uint64_t number)
{
    wb_random random = {~number};
    switch (wb_random_below(&random, 4)) {
    case 0:
        return 4 + 4 * wb_random_below(&random, MIXED_MAX_BYTES / 4);
    case 1:
        return FRAGMENT_BYTES * (1 + wb_random_below(&random, 2)) - 4 +
               4 * wb_random_below(&random, 3);
    default:
        return 4 + 4 * wb_random_below(&random, 50);
    }
}

static void stream_to_three_readers(uint64_t seed)
{
    enum { SAMPLES = 250, SLOW_READER = 2, SLOW_TICKS = 40 };
    const double trouble = 0.1 * (double)(seed % 4);
    scene self = {
        .net = {.random = {seed}, .loss = trouble, .duplication = trouble, .reordering = trouble}};
    wb_rtps_writer_config config = writing(WB_RTPS_KEEP_ALL, seed % 5 ? 24 : 1, MIXED_MAX_BYTES);
    config.batch = seed % 3 ? 1 : 8;
    config.sends_first = seed / 4 % 2 == 1;
    config.fragment_bytes = seed % 7 ? FRAGMENT_BYTES : 400; /* three in a submessage */
    set_up(&self, &reliable, config, 50);
    add_reader(&self, 1, &reliable, 1);
    add_reader(&self, SLOW_READER, &reliable, 2);

    uint64_t written = 0;
    uint64_t read[READERS] = {0};
    const int64_t deadline_ns = self.net.now_ns + PATIENCE_NS;
    for (uint64_t tick = 0; read[0] + read[1] + read[2] < READERS * SAMPLES; tick++) {
        while (written < SAMPLES &&
               write_numbered(self.writer, written, mixed_length(written), self.net.now_ns)) {
            written++;
        }
        wb_rtps_writer_flush(self.writer, self.net.now_ns);
        network_tick(&self.net);
        assert_true(self.net.now_ns < deadline_ns);
        for (size_t at = 0; at < READERS; at++) {
            if ((at != SLOW_READER || tick % SLOW_TICKS == 0) &&
                wb_rtps_reader_peek(self.readers[at]) != NULL) {
                expect(self.readers[at], read[at], mixed_length(read[at]));
                read[at]++;
            }
        }
    }
    settle(&self);
    network_run(&self.net, 10 * WB_MS);
    for (size_t at = 0; at < READERS; at++) {
        assert_int_equal(read[at], SAMPLES);
        assert_null(wb_rtps_reader_peek(self.readers[at]));
        assert_int_equal(wb_rtps_participant_counters(self.net.nodes[at + 1].participant).corrupt,
                         0);
    }
    assert_true(trouble == 0 || self.writer->repairs > 0);
    network_free(&self.net);
}

TEST(every_sample_arrives_once_in_order_and_intact_through_loss_duplication_and_reordering)
{
    for (uint64_t seed = 1; seed <= 40; seed++) {
        stream_to_three_readers(seed);
    }
}

enum { LARGE_BYTES = 4 << 20, LARGE_FRAGMENTS = LARGE_BYTES / FRAGMENT_BYTES + 1 };

/* Drops each fragment as often as its entry says. */
static bool drops_fragments(void *context, const wb_rtps_submessage *submessage)
{
    uint8_t *times = context;
    if (submessage->kind != WB_RTPS_DATA_FRAG || times[submessage->first_fragment] == 0) {
        return false;
    }
    times[submessage->first_fragment]--;
    return true;
}

TEST(a_large_sample_survives_losing_its_first_middle_and_last_fragment_and_a_repair)
{
    uint8_t times[LARGE_FRAGMENTS] = {
        [0] = 1, [LARGE_FRAGMENTS / 2] = 2, [LARGE_FRAGMENTS - 1] = 1};
    scene self = {.net = {.drops = drops_fragments, .context = times}};
    set_up(&self, &reliable, writing(WB_RTPS_KEEP_ALL, 1, LARGE_BYTES), 1);
    assert_true(write_numbered(self.writer, 0, LARGE_BYTES, self.net.now_ns));
    settle(&self);
    expect(self.readers[0], 0, LARGE_BYTES);
    assert_int_equal(self.writer->repairs, 4);
    network_free(&self.net);
}

TEST(a_sample_that_is_sent_before_it_is_copied_arrives_and_can_be_repaired)
{
    uint8_t times[LARGE_FRAGMENTS] = {[1] = 1, [LARGE_FRAGMENTS - 2] = 1};
    scene self = {.net = {.drops = drops_fragments, .context = times}};
    wb_rtps_writer_config config = writing(WB_RTPS_KEEP_ALL, 1, LARGE_BYTES);
    config.sends_first = true;
    set_up(&self, &reliable, config, 1);
    assert_true(write_numbered(self.writer, 0, LARGE_BYTES, self.net.now_ns));
    settle(&self);
    expect(self.readers[0], 0, LARGE_BYTES);
    assert_int_equal(self.writer->repairs, 2);
    network_free(&self.net);
}

TEST(a_clean_network_needs_no_repair_and_falls_silent)
{
    scene self = {0};
    set_up(&self, &reliable, writing(WB_RTPS_KEEP_ALL, 8, 5000), 8);
    for (uint64_t number = 0; number < 100; number++) {
        while (!write_numbered(self.writer, number, 5000, self.net.now_ns)) {
            network_tick(&self.net);
        }
        network_tick(&self.net);
        expect(self.readers[0], number, 5000);
    }
    settle(&self);
    assert_int_equal(self.writer->repairs, 0);
    network_run(&self.net, WB_SECOND);
    const uint64_t before = self.net.datagrams;
    network_run(&self.net, WB_SECOND);
    /* Only announcements: two participants, twice a second, to every port. */
    assert_in_range(self.net.datagrams - before, 1, 2 * 2 * NETWORK_NODES);
    network_free(&self.net);
}

TEST(keep_all_pushes_back_until_the_slowest_reader_has_acknowledged)
{
    scene self = {0};
    set_up(&self, &reliable, writing(WB_RTPS_KEEP_ALL, 4, 64), 8);
    add_reader(&self, 1, &reliable, 8);
    self.net.nodes[2].unplugged = true;
    for (uint64_t number = 0; number < 4; number++) {
        assert_true(write_numbered(self.writer, number, 64, self.net.now_ns));
    }
    network_run(&self.net, 100 * WB_MS);
    assert_false(write_numbered(self.writer, 4, 64, self.net.now_ns));
    self.net.nodes[2].unplugged = false;
    settle(&self);
    assert_true(write_numbered(self.writer, 4, 64, self.net.now_ns));
    settle(&self);
    for (uint64_t number = 0; number < 5; number++) {
        expect(self.readers[0], number, 64);
        expect(self.readers[1], number, 64);
    }
    assert_int_equal(self.writer->repairs, 4);
    network_free(&self.net);
}

TEST(keep_last_never_pushes_back_and_the_reader_goes_on_with_what_is_left)
{
    scene self = {0};
    set_up(&self, &reliable, writing(WB_RTPS_KEEP_LAST, 2, MIXED_MAX_BYTES), 8);
    self.net.nodes[0].unplugged = true;
    for (uint64_t number = 0; number < 500; number++) {
        assert_true(write_numbered(self.writer, number, mixed_length(number), self.net.now_ns));
    }
    self.net.nodes[0].unplugged = false;
    settle(&self);
    expect(self.readers[0], 498, mixed_length(498));
    expect(self.readers[0], 499, mixed_length(499));
    assert_null(wb_rtps_reader_peek(self.readers[0]));
    network_free(&self.net);
}

static bool counts_gaps(void *context, const wb_rtps_submessage *submessage)
{
    *(int *)context += submessage->kind == WB_RTPS_GAP;
    return false;
}

TEST(a_request_for_a_sample_that_keep_last_has_lost_is_answered_with_a_gap)
{
    int gaps = 0;
    scene self = {.net = {.drops = counts_gaps, .context = &gaps}};
    set_up(&self, &reliable, writing(WB_RTPS_KEEP_LAST, 1, 64), 8);
    self.net.loss = 1;
    assert_true(write_numbered(self.writer, 0, 64, self.net.now_ns));
    self.net.loss = 0;
    while (self.readers[0]->writers[0]->announced == 0) {
        network_tick(&self.net);
    }
    assert_true(write_numbered(self.writer, 1, 64, self.net.now_ns));
    settle(&self);
    assert_int_equal(gaps, 1);
    expect(self.readers[0], 1, 64);
    network_free(&self.net);
}

TEST(a_late_reader_starts_with_the_next_sample)
{
    scene self = {0};
    set_up(&self, &reliable, writing(WB_RTPS_KEEP_ALL, 8, 64), 8);
    self.net.nodes[1].unplugged = true; /* so the history keeps sample 0 */
    assert_true(write_numbered(self.writer, 0, 64, self.net.now_ns));
    add_reader(&self, 1, &reliable, 8);
    assert_true(write_numbered(self.writer, 1, 64, self.net.now_ns));
    network_run(&self.net, 10 * WB_MS);
    expect(self.readers[1], 1, 64);
    network_free(&self.net);
}

TEST(best_effort_delivers_only_whole_samples_in_order_and_repairs_nothing)
{
    scene self = {.net.random = {5}};
    set_up(&self, &best_effort, writing(WB_RTPS_KEEP_ALL, 1, MIXED_MAX_BYTES), 2);
    self.net.loss = self.net.duplication = self.net.reordering = 0.1;
    int64_t last = 0;
    uint64_t delivered = 0;
    for (uint64_t number = 0; number < 3000; number++) {
        assert_true(write_numbered(self.writer, number, mixed_length(number), self.net.now_ns));
        network_tick(&self.net);
        const wb_rtps_sample *sample;
        while ((sample = wb_rtps_reader_peek(self.readers[0])) != NULL) {
            assert_true(sample->sequence > last);
            last = sample->sequence;
            expect(self.readers[0], (uint64_t)last - 1, mixed_length((uint64_t)last - 1));
            delivered++;
        }
    }
    assert_in_range(delivered, 1500, 2700);
    assert_int_equal(self.writer->repairs, 0);
    network_free(&self.net);
}

TEST(small_samples_of_a_batch_share_datagrams)
{
    scene self = {0};
    wb_rtps_writer_config config = writing(WB_RTPS_KEEP_ALL, 1024, 80);
    config.batch = 64;
    set_up(&self, &reliable, config, 64);
    const uint64_t before = self.net.datagrams;
    for (uint64_t number = 0; number < 64; number++) {
        assert_int_equal(self.net.datagrams, before);
        assert_true(write_numbered(self.writer, number, 80, self.net.now_ns));
    }
    assert_int_equal(self.net.datagrams - before, 6); /* twelve fit one */
    network_tick(&self.net);
    for (uint64_t number = 0; number < 64; number++) {
        expect(self.readers[0], number, 80);
    }
    network_free(&self.net);
}

TEST(samples_that_were_acknowledged_can_be_read_after_their_writer_has_left)
{
    scene self = {0};
    set_up(&self, &reliable, writing(WB_RTPS_KEEP_ALL, 8, 64), 8);
    assert_true(write_numbered(self.writer, 0, 64, self.net.now_ns));
    settle(&self);
    const wb_rtps_sample *loan = wb_rtps_reader_peek(self.readers[0]);
    network_leave(&self.net, 0);
    network_tick(&self.net);
    assert_numbered(loan, 0, 64);
    wb_rtps_reader_release(self.readers[0]);
    assert_int_equal(self.readers[0]->writer_count, 0);
    network_free(&self.net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            every_sample_arrives_once_in_order_and_intact_through_loss_duplication_and_reordering),
        cmocka_unit_test(
            a_large_sample_survives_losing_its_first_middle_and_last_fragment_and_a_repair),
        cmocka_unit_test(a_sample_that_is_sent_before_it_is_copied_arrives_and_can_be_repaired),
        cmocka_unit_test(a_clean_network_needs_no_repair_and_falls_silent),
        cmocka_unit_test(keep_all_pushes_back_until_the_slowest_reader_has_acknowledged),
        cmocka_unit_test(keep_last_never_pushes_back_and_the_reader_goes_on_with_what_is_left),
        cmocka_unit_test(a_request_for_a_sample_that_keep_last_has_lost_is_answered_with_a_gap),
        cmocka_unit_test(a_late_reader_starts_with_the_next_sample),
        cmocka_unit_test(best_effort_delivers_only_whole_samples_in_order_and_repairs_nothing),
        cmocka_unit_test(small_samples_of_a_batch_share_datagrams),
        cmocka_unit_test(samples_that_were_acknowledged_can_be_read_after_their_writer_has_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
