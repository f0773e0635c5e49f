/* The emulated network, on virtual time. */
#include "base/numbers.h"
#include "link/emulator.h"
#include "link/relay.h"
#include "unit.h"

#include <math.h>
#include <string.h>

enum { HEADER = 24, MOST = 100000, FULL = 1500 };

typedef struct arrival {
    uint32_t number;
    size_t host;
    int64_t time_ns;
} arrival;

static wb_emulator *emulator;
static wb_link_counts counts;
static arrival arrivals[MOST];
static size_t arrived;
static uint32_t sent;

static void start_with(const char *link, wb_emulator_config config)
{
    if (emulator != NULL) {
        wb_emulator_free(emulator);
    }
    assert_ok(wb_link_spec_parse(link, &config.link, &(wb_error){0}));
    counts = (wb_link_counts){0};
    arrived = sent = 0;
    emulator = wb_emulator_new(&config, HEADER, &counts);
}

static void start(const char *link)
{
    start_with(link, (wb_emulator_config){.host_count = 2});
}

static void run_until(int64_t now_ns)
{
    wb_frame frame;
    while (wb_emulator_receive(emulator, now_ns, &frame)) {
        arrival *next = &arrivals[arrived++];
        *next = (arrival){.host = frame.host, .time_ns = frame.time_ns};
        memcpy(&next->number, (const char *)frame.bytes + frame.length - 4, 4);
    }
}

static void drain(void)
{
    run_until(WB_NOTHING_DUE - 1);
    assert_int_equal(wb_emulator_next_due(emulator), WB_NOTHING_DUE);
}

static void send_at(int64_t time_ns, size_t from, size_t to, size_t bytes)
{
    unsigned char frame[HEADER + FULL + 1] = {0};
    memcpy(frame + HEADER + bytes - 4, &sent, 4);
    sent++;
    wb_emulator_send(emulator, from, &(wb_frame){frame, HEADER + bytes, to, time_ns});
}

static void send_steadily(size_t packets, int64_t period_ns, size_t bytes)
{
    for (int64_t at = 0; at < (int64_t)packets; at++) {
        send_at(at * period_ns, 0, 1, bytes);
        run_until(at * period_ns);
    }
    drain();
}

TEST(each_direction_takes_its_own_delay_and_time_on_the_wire)
{
    start("rate=12M:1M,delay=2ms:7ms");
    send_at(0, 0, 1, FULL);
    send_at(0, 1, 0, 125);
    run_until(3 * WB_MS - 1);
    assert_int_equal(arrived, 0);
    assert_int_equal(wb_emulator_next_due(emulator), 3 * WB_MS);
    drain();
    assert_int_equal(arrived, 2);
    assert_true(arrivals[0].host == 1 && arrivals[0].time_ns == 3 * WB_MS);
    assert_true(arrivals[1].host == 0 && arrivals[1].time_ns == 8 * WB_MS);
    assert_true(counts.packets == 2 && counts.bytes == FULL + 125);
}

TEST(a_full_queue_drops_the_newest_and_packets_in_flight_take_no_room_in_it)
{
    static const char *const links[] = {"rate=12M,delay=1s,queue=10", "rate=12M,queue=15000B",
                                        "rate=12M,queue=10ms"};
    for (size_t at = 0; at < WB_COUNT(links); at++) {
        start(links[at]);
        for (int packet = 0; packet < 50; packet++) {
            send_at(packet < 25 ? 0 : 4 * WB_MS, 0, 1, FULL);
        }
        drain();
        assert_int_equal(arrived, 14);
        assert_int_equal(counts.queue_drops, 36);
        assert_true(arrivals[9].number == 9 && arrivals[10].number == 25);
        assert_int_equal(arrivals[13].time_ns - arrivals[0].time_ns, 13 * WB_MS);
    }
}

TEST(an_overloaded_link_delivers_exactly_its_rate)
{
    start("rate=54M,delay=5ms");
    send_steadily(20000, 100 * WB_US, FULL);
    const double seconds = (double)(arrivals[arrived - 1].time_ns - 5 * WB_MS) / 1e9;
    assert_true(fabs((double)arrived * FULL * 8 / seconds / 54e6 - 1) < 1e-4);
    assert_int_equal(arrived + counts.queue_drops, sent);
}

TEST(jitter_spreads_evenly_around_the_delay)
{
    start("delay=5ms,jitter=1ms");
    send_steadily(10000, 10 * WB_MS, 64);
    int quarters[4] = {0};
    for (size_t at = 0; at < arrived; at++) {
        const int64_t delay_ns = arrivals[at].time_ns - (int64_t)at * 10 * WB_MS;
        assert_in_range(delay_ns, 4 * WB_MS, 6 * WB_MS - 1);
        quarters[(delay_ns - 4 * WB_MS) / (500 * WB_US)]++;
    }
    for (int at = 0; at < 4; at++) {
        assert_in_range(quarters[at], 2300, 2700);
    }
}

TEST(jitter_never_reorders)
{
    start("delay=5ms,jitter=5ms");
    send_steadily(1000, WB_US, 64);
    assert_int_equal(arrived, 1000);
    for (size_t at = 1; at < arrived; at++) {
        assert_true(arrivals[at].number == at && arrivals[at].time_ns >= arrivals[at - 1].time_ns);
    }
}

static double mean_burst(void)
{
    size_t gaps = 0;
    for (size_t at = 1; at < arrived; at++) {
        gaps += arrivals[at].number != arrivals[at - 1].number + 1;
    }
    return (double)counts.lost / (double)gaps;
}

TEST(loss_has_its_rate_whether_independent_or_in_bursts)
{
    start("loss=5%");
    send_steadily(MOST, WB_US, 64);
    assert_int_equal(arrived + counts.lost, MOST);
    assert_in_range(counts.lost, 4750, 5250);
    assert_true(fabs(mean_burst() - 1 / 0.95) < 0.02);

    start("loss=5%,burst=4");
    send_steadily(MOST, WB_US, 64);
    assert_in_range(counts.lost, 4350, 5650);
    assert_true(fabs(mean_burst() - 4) < 0.35);
}

/* A fingerprint of which packets arrived, and when. */
static uint64_t outcome(const char *link, uint64_t round, int packets_back)
{
    start_with(link, (wb_emulator_config){.host_count = 2, .round = round});
    for (int packet = 0; packet < packets_back; packet++) {
        send_at(0, 1, 0, 64);
    }
    send_steadily(500, WB_MS, 64);
    uint64_t sum = 0;
    for (size_t at = 0; at < arrived; at++) {
        sum = arrivals[at].host == 1 ? sum * 31 + (uint64_t)arrivals[at].time_ns : sum;
    }
    return sum;
}

TEST(seed_and_round_decide_a_direction_whatever_the_other_carries)
{
    const uint64_t first = outcome("wifi,loss=10%", 0, 0);
    assert_int_equal(outcome("wifi,loss=10%", 0, 17), first);
    assert_int_not_equal(outcome("wifi,loss=10%", 1, 0), first);
    assert_int_not_equal(outcome("wifi,loss=10%,seed=2", 0, 0), first);
}

TEST(multicast_reaches_all_others_and_two_far_hosts_are_two_links_apart)
{
    start_with("delay=1ms:10ms", (wb_emulator_config){.host_count = 3});
    send_at(0, 1, WB_EVERY_HOST, 64);
    send_at(0, 1, 200, 64);
    drain();
    assert_int_equal(arrived, 2);
    assert_true(arrivals[0].host == 0 && arrivals[0].time_ns == 10 * WB_MS);
    assert_true(arrivals[1].host == 2 && arrivals[1].time_ns == 11 * WB_MS);
}

TEST(a_cut_drops_what_is_on_that_hosts_link_meanwhile)
{
    const wb_cut cut = {.host = 2, .at_ns = 10 * WB_MS, .for_ns = 20 * WB_MS};
    start_with("delay=3ms", (wb_emulator_config){.host_count = 3, .cuts = &cut, .cut_count = 1});
    wb_emulator_time_cuts(emulator, 50 * WB_MS);
    for (int64_t ms = 0; ms < 100; ms++) {
        send_at(ms * WB_MS, 0, WB_EVERY_HOST, 64);
        send_at(ms * WB_MS, 2, 0, 64);
    }
    drain();
    int by_host[3] = {0};
    for (size_t at = 0; at < arrived; at++) {
        by_host[arrivals[at].host]++;
        assert_true(arrivals[at].host == 1 || arrivals[at].time_ns < 60 * WB_MS ||
                    arrivals[at].time_ns >= 83 * WB_MS);
    }
    assert_true(by_host[0] == 77 && by_host[1] == 100 && by_host[2] == 77);
    assert_int_equal(counts.cut_drops, 46);
}

TEST(a_frame_over_the_mtu_counts_against_the_relay)
{
    start("loss=0");
    send_at(0, 0, 1, FULL + 1);
    drain();
    assert_true(arrived == 0 && counts.relay_drops == 1);
}

TEST(a_relay_that_dropped_or_was_mostly_late_did_not_keep_up)
{
    wb_link_spec link;
    wb_error error;
    assert_ok(wb_link_spec_parse("delay=100ms", &link, &error));
    assert_ok(wb_relay_check(&(wb_link_counts){.lost = 9, .lateness_p50_ns = 4e6}, &link, &error));
    assert_int_equal(wb_relay_check(&(wb_link_counts){.lateness_p50_ns = 6e6}, &link, &error),
                     WB_FAILED);
    assert_contains(error.text, "6.00 ms late");
    assert_int_equal(wb_relay_check(&(wb_link_counts){.relay_drops = 1}, &link, &error), WB_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_direction_takes_its_own_delay_and_time_on_the_wire),
        cmocka_unit_test(a_full_queue_drops_the_newest_and_packets_in_flight_take_no_room_in_it),
        cmocka_unit_test(an_overloaded_link_delivers_exactly_its_rate),
        cmocka_unit_test(jitter_spreads_evenly_around_the_delay),
        cmocka_unit_test(jitter_never_reorders),
        cmocka_unit_test(loss_has_its_rate_whether_independent_or_in_bursts),
        cmocka_unit_test(seed_and_round_decide_a_direction_whatever_the_other_carries),
        cmocka_unit_test(multicast_reaches_all_others_and_two_far_hosts_are_two_links_apart),
        cmocka_unit_test(a_cut_drops_what_is_on_that_hosts_link_meanwhile),
        cmocka_unit_test(a_frame_over_the_mtu_counts_against_the_relay),
        cmocka_unit_test(a_relay_that_dropped_or_was_mostly_late_did_not_keep_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
