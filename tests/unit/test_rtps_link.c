/* A writer and a reader across the emulated link, on virtual time. */
#include "link/emulator.h"
#include "rtps_network.h"
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

enum { IP_HEADER_BYTES = 28, FRAGMENT_BYTES = 1344, LARGE = 256 * 1024 };

/* The share of a fragment's packet that is the sample's. */
#define EFFICIENCY ((double)FRAGMENT_BYTES / (FRAGMENT_BYTES + 84 + IP_HEADER_BYTES))

typedef struct trial trial;

typedef struct host {
    trial *trial;
    size_t number;
    wb_rtps_participant *participant;
} host;

/* Set the first fields; the rest start as zeros. */
struct trial {
    const char *link;
    size_t bytes;
    uint32_t samples;
    int64_t period_ns; /* 0 for as fast as the writer takes them */
    uint32_t depth;
    wb_rtps_keep keep;
    wb_cut cut;
    bool unpaced;
    int64_t busy_ns; /* how late the hosts are for each step until they have matched */
    bool foreign;    /* the reader's datagrams carry another vendor's id */

    wb_emulator *emulator;
    wb_link_counts counts;
    host hosts[2];
    wb_rtps_writer *writer;
    wb_rtps_reader *reader;
    int64_t now_ns;
    int64_t start_ns;
    int64_t due_ns; /* the earlier of the participants' deadlines */
    uint32_t received;
    int64_t last; /* the sequence number of the last one */
    int64_t worst_ns;
    int64_t half_ns; /* when half had arrived */
    int64_t last_ns;
    uint64_t repairs;
    uint64_t duplicates;
    bool paced;
    uint32_t paced_writes;
};

static wb_rtps_locator locator_of(size_t number)
{
    return (wb_rtps_locator){WB_RTPS_UDP4, 7410, {[12] = 10, 0, 0, (uint8_t)(number + 1)}};
}

static void carry(void *context, const wb_rtps_burst *burst)
{
    const host *from = context;
    for (size_t at = 0; at < burst->count; at++) {
        uint8_t packet[IP_HEADER_BYTES + NETWORK_DATAGRAM_BYTES] = {0};
        const size_t length = burst_datagram(burst, at, packet + IP_HEADER_BYTES);
        packet[IP_HEADER_BYTES + 6] = from->trial->foreign && from->number == 1;
        wb_emulator_send(
            from->trial->emulator, from->number,
            &(wb_frame){packet, IP_HEADER_BYTES + length, 1 - from->number, from->trial->now_ns});
    }
}

static void read_all(trial *self)
{
    const wb_rtps_sample *sample;
    while ((sample = wb_rtps_reader_peek(self->reader)) != NULL) {
        assert_true(sample->sequence > self->last);
        self->last = sample->sequence;
        assert_numbered(sample, (uint64_t)self->last - 1, self->bytes);
        wb_rtps_reader_release(self->reader);
        self->last_ns = self->now_ns - self->start_ns;
        self->worst_ns = WB_MAX(self->worst_ns, self->last_ns - (self->last - 1) * self->period_ns);
        if (++self->received == self->samples / 2) {
            self->half_ns = self->last_ns;
        }
    }
}

/* Time moves only to an arrival or a deadline, so a deadline that is missing stalls the trial. */
static void step(trial *self, int64_t latest_ns)
{
    const int64_t next_ns = WB_MIN(self->due_ns, wb_emulator_next_due(self->emulator));
    self->now_ns = WB_MAX(self->now_ns, WB_MIN(next_ns, latest_ns));
    assert_true(self->now_ns < 300 * WB_SECOND);
    wb_frame frame;
    while (wb_emulator_receive(self->emulator, self->now_ns, &frame)) {
        wb_rtps_participant_receive(self->hosts[frame.host].participant,
                                    (const uint8_t *)frame.bytes + IP_HEADER_BYTES,
                                    frame.length - IP_HEADER_BYTES, self->now_ns);
    }
    read_all(self);
    self->due_ns = WB_RTPS_NEVER;
    for (size_t at = 0; at < 2; at++) {
        const int64_t due_ns =
            wb_rtps_participant_advance(self->hosts[at].participant, true, self->now_ns);
        self->due_ns = WB_MIN(self->due_ns, due_ns);
    }
}

static void set_up(trial *self)
{
    wb_emulator_config config = {.host_count = 2, .cuts = &self->cut, .cut_count = self->cut.host};
    wb_error error;
    assert_int_equal(wb_link_spec_parse(self->link, &config.link, &error), WB_OK);
    self->emulator = wb_emulator_new(&config, 0, &self->counts);
    for (size_t at = 0; at < 2; at++) {
        const wb_rtps_participant_config joining = {.prefix = {{0, 0, (uint8_t)(at + 1)}},
                                                    .locator = locator_of(at),
                                                    .datagram_bytes = NETWORK_DATAGRAM_BYTES,
                                                    .sink = {carry, &self->hosts[at]}};
        self->hosts[at] = (host){self, at, wb_rtps_participant_create(&joining)};
        wb_rtps_participant_seek(self->hosts[at].participant, 0,
                                 &(wb_rtps_scope){locator_of(1 - at), 1});
    }
    const wb_rtps_topic topic = {"topic", "type", NULL, true};
    const uint32_t depth = self->depth != 0 ? self->depth : 16;
    self->writer =
        wb_rtps_participant_add_writer(self->hosts[0].participant, &topic,
                                       &(wb_rtps_writer_config){.keep = self->keep,
                                                                .depth = depth,
                                                                .batch = 1,
                                                                .max_readers = 1,
                                                                .fragment_bytes = FRAGMENT_BYTES,
                                                                .max_sample_bytes = self->bytes,
                                                                .heartbeat_ns = WB_MS,
                                                                .paces = !self->unpaced});
    self->reader = wb_rtps_participant_add_reader(
        self->hosts[1].participant, &topic,
        &(wb_rtps_reader_config){
            .depth = depth + 1, .max_sample_bytes = self->bytes, .asks_unprompted = true});
    while (wb_rtps_writer_audience(self->writer) == 0) {
        self->now_ns += self->busy_ns;
        step(self, WB_RTPS_NEVER);
    }
    self->start_ns = self->now_ns;
    wb_emulator_time_cuts(self->emulator, self->now_ns);
}

/* Until all is acknowledged. The writer must then have no timer left. */
static void run(trial *self)
{
    set_up(self);
    uint32_t written = 0;
    while (written < self->samples || !all_acknowledged(self->writer)) {
        const int64_t write_ns = self->start_ns + written * self->period_ns;
        const bool can_write = written < self->samples && (self->keep == WB_RTPS_KEEP_LAST ||
                                                           !wb_rtps_writer_is_full(self->writer));
        if (can_write && self->now_ns >= write_ns) {
            assert_true(write_numbered(self->writer, written++, self->bytes, self->now_ns));
            self->due_ns = 0;
            self->paced_writes += self->writer->paced_count;
        } else {
            step(self, can_write ? write_ns : WB_RTPS_NEVER);
        }
    }
    assert_true(wb_rtps_writer_advance(self->writer, self->now_ns + WB_SECOND) == WB_RTPS_NEVER);
    assert_true(self->keep == WB_RTPS_KEEP_LAST || self->received == self->samples);
    self->repairs = self->writer->repairs;
    self->duplicates = self->reader->outcomes[WB_RTPS_DUPLICATE];
    self->paced = self->writer->paced_count > 0;
    wb_rtps_participant_destroy(self->hosts[0].participant);
    wb_rtps_participant_destroy(self->hosts[1].participant);
    wb_emulator_free(self->emulator);
}

/* Over the second half, in bits of packets. */
static double mbit_per_sec(const trial *self)
{
    const uint32_t samples = self->samples - self->samples / 2;
    return 8e3 * (double)self->bytes * samples / EFFICIENCY /
           (double)(self->last_ns - self->half_ns);
}

TEST(a_stream_fills_slow_fast_near_far_and_lossy_links_and_repeats_nothing)
{
    static const int rates[] = {1, 10, 54, 200};
    static const int delays[] = {1, 25, 300};
    static const int losses[] = {0, 1, 10};
    for (size_t at = 0; at < WB_COUNT(rates) * WB_COUNT(delays) * WB_COUNT(losses); at++) {
        const int mbit = rates[at / 9];
        const int delay_ms = delays[at / 3 % 3];
        const int loss = losses[at % 3];
        char link[64];
        snprintf(link, sizeof link, "rate=%dM,delay=%dms,loss=%d%%", mbit, delay_ms, loss);
        /* The history outlasts several repairs of a fragment, up to 16 MiB. */
        const uint32_t depth = (uint32_t)wb_clamp((size_t)(mbit * delay_ms / 32), 8, 256);
        trial self = {.link = link, .bytes = LARGE / 4, .samples = 5 * depth, .depth = depth};
        run(&self);
        const double history_mbit = 8e-3 * depth * (double)self.bytes / (2 * delay_ms);
        const double possible = WB_MIN(mbit * (1 - loss / 100.0), history_mbit / (loss ? 6 : 2));
        assert_true(mbit_per_sec(&self) > 0.8 * possible);
        assert_true(self.duplicates == 0);
        assert_true(self.counts.queue_drops < self.counts.packets / 10);
    }
}

TEST(a_large_sample_takes_its_time_on_the_wire_and_a_few_round_trips)
{
    trial self = {.link = "rate=54M,delay=5ms,loss=1%",
                  .bytes = LARGE,
                  .samples = 200,
                  .period_ns = 200 * WB_MS};
    run(&self);
    /* 47 ms without loss. */
    assert_true(self.worst_ns < 85 * WB_MS);
    assert_true(self.repairs > 200 && self.repairs <= self.counts.lost);
}

TEST(a_short_queue_is_not_flooded)
{
    static const char *const links[] = {
        "rate=54M,delay=5ms,queue=20", "rate=54M,delay=40ms,queue=50,loss=1%", "rate=54M,queue=50"};
    for (size_t at = 0; at < WB_COUNT(links); at++) {
        trial self = {.link = links[at], .bytes = LARGE, .samples = 100};
        run(&self);
        assert_true(mbit_per_sec(&self) > 0.8 * 54);
        assert_true(self.counts.queue_drops < self.counts.packets / 8);
    }
}

TEST(without_pacing_a_far_reader_is_sent_the_same_repair_many_times)
{
    trial self = {.link = "rate=54M,delay=25ms,loss=1%",
                  .bytes = LARGE,
                  .samples = 10,
                  .period_ns = 200 * WB_MS,
                  .unpaced = true};
    run(&self);
    assert_true(self.duplicates > self.counts.lost);
}

TEST(small_samples_are_repaired_once_each)
{
    trial self = {.link = "rate=10M,delay=25ms,jitter=5ms,loss=10%",
                  .bytes = 64,
                  .samples = 2000,
                  .period_ns = 2 * WB_MS,
                  .depth = 1024};
    run(&self);
    assert_true(self.worst_ns < 500 * WB_MS);
    assert_true(self.repairs > 100 && self.duplicates == 0);
}

TEST(the_backlog_of_an_outage_goes_at_the_rate_of_the_link)
{
    trial self = {.link = "rate=54M,delay=5ms,loss=1%",
                  .bytes = LARGE,
                  .samples = 20,
                  .period_ns = 200 * WB_MS,
                  .cut = {1, 1020 * WB_MS, 2 * WB_SECOND}};
    run(&self);
    assert_true(self.worst_ns > 2 * WB_SECOND && self.worst_ns < 2200 * WB_MS);
    /* The last sample is on time again. */
    assert_true(self.last_ns < 19 * self.period_ns + 85 * WB_MS);
    assert_true(self.counts.cut_drops < 250 && self.duplicates == 0);
}

TEST(keep_last_on_a_link_that_is_too_slow_delivers_most_of_what_fits)
{
    trial self = {.link = "rate=10M,delay=5ms,loss=1%",
                  .bytes = LARGE / 4,
                  .samples = 200,
                  .period_ns = 30 * WB_MS,
                  .depth = 10,
                  .keep = WB_RTPS_KEEP_LAST};
    run(&self);
    /* The link carries 105 in that time. */
    assert_true(self.received > 60 && self.last == 200);
}

TEST(a_near_reader_that_loses_nothing_is_not_paced)
{
    trial self = {.link = "delay=50us", .bytes = LARGE, .samples = 4};
    run(&self);
    assert_false(self.paced);
}

TEST(a_near_reader_that_was_slow_to_match_is_not_paced_for_long)
{
    trial self = {.link = "rate=1000M,delay=50us,queue=10000",
                  .bytes = LARGE,
                  .samples = 40,
                  .busy_ns = 2 * WB_MS};
    run(&self);
    assert_true(self.paced_writes > 0 && self.paced_writes < 24);
}

TEST(another_vendors_reader_is_served_without_pacing)
{
    trial self = {.link = "delay=2ms,loss=1%", .bytes = LARGE, .samples = 4, .foreign = true};
    run(&self);
    assert_true(self.repairs > 0 && !self.paced);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_fills_slow_fast_near_far_and_lossy_links_and_repeats_nothing),
        cmocka_unit_test(a_large_sample_takes_its_time_on_the_wire_and_a_few_round_trips),
        cmocka_unit_test(a_short_queue_is_not_flooded),
        cmocka_unit_test(without_pacing_a_far_reader_is_sent_the_same_repair_many_times),
        cmocka_unit_test(small_samples_are_repaired_once_each),
        cmocka_unit_test(the_backlog_of_an_outage_goes_at_the_rate_of_the_link),
        cmocka_unit_test(keep_last_on_a_link_that_is_too_slow_delivers_most_of_what_fits),
        cmocka_unit_test(a_near_reader_that_loses_nothing_is_not_paced),
        cmocka_unit_test(a_near_reader_that_was_slow_to_match_is_not_paced_for_long),
        cmocka_unit_test(another_vendors_reader_is_served_without_pacing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
