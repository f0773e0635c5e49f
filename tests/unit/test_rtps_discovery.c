/* Who finds whom, and what matches. */
#include "protocol/rtps/parameters.h"
#include "rtps_network.h"
#include "unit.h"

static const wb_rtps_topic plain = {"topic", "type", NULL, true};
static const wb_rtps_writer_config writing = {.keep = WB_RTPS_KEEP_ALL,
                                              .depth = 2,
                                              .batch = 1,
                                              .max_readers = 4,
                                              .fragment_bytes = 1344,
                                              .max_sample_bytes = 64,
                                              .heartbeat_ns = WB_MS};
static const wb_rtps_reader_config reading = {.depth = 4, .max_sample_bytes = 64};

static bool match(wb_rtps_topic offered, wb_rtps_topic wanted)
{
    network net = {0};
    const wb_rtps_writer *writer =
        wb_rtps_participant_add_writer(network_join(&net, 0, 0), &offered, &writing);
    const wb_rtps_reader *reader =
        wb_rtps_participant_add_reader(network_join(&net, 1, 0), &wanted, &reading);
    network_run(&net, 50 * WB_MS);
    assert_int_equal(wb_rtps_writer_audience(writer), reader->writer_count);
    const bool matched = reader->writer_count == 1;
    network_free(&net);
    return matched;
}

static wb_rtps_topic in_partition(const char *partition)
{
    return (wb_rtps_topic){"topic", "type", partition, true};
}

TEST(endpoints_match_by_topic_type_and_reliability)
{
    const wb_rtps_topic best_effort = {"topic", "type", NULL, false};
    assert_true(match(plain, plain));
    assert_false(match(plain, (wb_rtps_topic){"Topic", "type", NULL, true}));
    assert_false(match(plain, (wb_rtps_topic){"topic", "other", NULL, true}));
    assert_true(match(plain, best_effort));
    assert_false(match(best_effort, plain));
}

TEST(partitions_match_by_name_or_pattern)
{
    assert_true(match(in_partition("left"), in_partition("left")));
    assert_false(match(in_partition("left"), in_partition("right")));
    assert_false(match(plain, in_partition("left")));
    assert_true(match(plain, in_partition("")));
    assert_true(match(in_partition("l*"), in_partition("left")));
    assert_true(match(in_partition("left"), in_partition("?eft")));
}

TEST(a_participant_of_another_domain_is_a_stray)
{
    network net = {0};
    const wb_rtps_participant *first = network_join(&net, 0, 0);
    network_join(&net, 1, 1);
    network_run(&net, 50 * WB_MS);
    assert_int_equal(wb_rtps_participant_peer_count(first), 0);
    assert_true(wb_rtps_participant_counters(first).stray > 0);
    network_join(&net, 2, WB_RTPS_NO_DOMAIN);
    network_run(&net, 50 * WB_MS);
    assert_int_equal(wb_rtps_participant_peer_count(first), 1);
    network_free(&net);
}

TEST(a_participant_outside_the_scope_is_not_admitted_though_it_has_the_topic)
{
    network net = {0};
    wb_rtps_participant *picky = network_join(&net, 0, 0);
    const wb_rtps_writer *writer = wb_rtps_participant_add_writer(picky, &plain, &writing);
    wb_rtps_participant_seek(picky, 0, &(wb_rtps_scope){network_locator(1), 1});
    const wb_rtps_reader *inside =
        wb_rtps_participant_add_reader(network_join(&net, 1, 0), &plain, &reading);
    const wb_rtps_reader *outside =
        wb_rtps_participant_add_reader(network_join(&net, 2, 0), &plain, &reading);
    network_run(&net, 50 * WB_MS);
    assert_int_equal(writer->reader_count, 1);
    assert_int_equal(inside->writer_count, 1);
    assert_int_equal(outside->writer_count, 0);
    network_free(&net);
}

TEST(a_silent_reader_holds_a_writer_back_only_until_its_lease_ends)
{
    network net = {0};
    wb_rtps_writer *writer =
        wb_rtps_participant_add_writer(network_join(&net, 0, 0), &plain, &writing);
    wb_rtps_participant_add_reader(network_join(&net, 1, 0), &plain, &reading);
    network_await_audience(&net, writer, 1);
    net.now_ns += WB_RTPS_LEASE_NS * 3 / 4;
    network_run(&net, 10 * WB_MS); /* an announcement renews it */

    net.nodes[1].unplugged = true;
    assert_true(write_numbered(writer, 0, 64, net.now_ns));
    net.now_ns += WB_RTPS_LEASE_NS - 20 * WB_MS;
    network_tick(&net);
    assert_false(all_acknowledged(writer));
    network_run(&net, 30 * WB_MS);
    assert_int_equal(writer->reader_count, 0);
    assert_true(all_acknowledged(writer));
    network_free(&net);
}

TEST(two_that_know_each_other_announce_only_to_renew_their_leases)
{
    network net = {0};
    wb_rtps_participant *pair[2] = {network_join(&net, 0, 0), network_join(&net, 1, 0)};
    for (size_t at = 0; at < 2; at++) {
        wb_rtps_participant_seek(pair[at], 0, &(wb_rtps_scope){network_locator(1 - at), 1});
    }
    network_run(&net, 10 * WB_MS);
    const uint64_t before = net.datagrams;
    for (int second = 0; second < 120; second++) {
        net.now_ns += WB_SECOND;
        network_run(&net, 2 * NETWORK_TICK_NS);
        assert_int_equal(wb_rtps_participant_peer_count(pair[0]), 1);
    }
    assert_int_equal(net.datagrams - before, 2 * 12);
    network_free(&net);
}

TEST(a_participant_that_leaves_is_forgotten_at_once)
{
    network net = {0};
    wb_rtps_participant *staying = network_join(&net, 0, 0);
    const wb_rtps_writer *writer = wb_rtps_participant_add_writer(staying, &plain, &writing);
    wb_rtps_participant_add_reader(network_join(&net, 1, 0), &plain, &reading);
    network_await_audience(&net, writer, 1);
    network_leave(&net, 1);
    network_tick(&net);
    assert_int_equal(writer->reader_count, 0);
    assert_int_equal(wb_rtps_participant_peer_count(staying), 0);
    network_free(&net);
}

TEST(participant_data_reads_back_and_every_cut_of_it_is_refused)
{
    const wb_rtps_locator host = network_locator(0);
    const wb_rtps_participant_data said = {.prefix = {{1, 2, 3}},
                                           .domain = 7,
                                           .lease_ns = 1500 * WB_MS,
                                           .discovery = network_locator(1),
                                           .data = network_locator(2),
                                           .user_data = (const uint8_t *)"hello",
                                           .user_data_bytes = 5};
    uint8_t bytes[WB_RTPS_DESCRIPTION_BYTES];
    const size_t length = wb_rtps_participant_encode(&said, bytes);
    wb_rtps_participant_data heard;
    for (size_t cut = 0; cut < length; cut++) {
        assert_false(wb_rtps_participant_decode(bytes, cut, &host, &heard));
    }
    assert_true(wb_rtps_participant_decode(bytes, length, &host, &heard));
    assert_true(wb_rtps_same_prefix(&heard.prefix, &said.prefix));
    assert_int_equal(heard.domain, 7);
    assert_int_equal(heard.lease_ns, said.lease_ns);
    assert_memory_equal(&heard.discovery, &said.discovery, sizeof host);
    assert_memory_equal(&heard.data, &said.data, sizeof host);
    assert_int_equal(heard.user_data_bytes, 5);
    assert_memory_equal(heard.user_data, "hello", 5);
}

static void check_destination(void *context, const wb_rtps_burst *burst)
{
    const wb_rtps_locator expected = network_locator(1);
    assert_memory_equal(burst->to, &expected, sizeof expected);
    ++*(int *)context;
}

TEST(an_announcement_cannot_point_us_at_another_host)
{
    int bursts = 0;
    wb_rtps_outbox outbox;
    wb_rtps_outbox_init(&outbox, &(wb_rtps_prefix){{1}}, 1472,
                        (wb_rtps_sink){check_destination, &bursts});
    wb_rtps_peers peers;
    assert_true(wb_rtps_peers_init(&peers, &(wb_rtps_participant_data){.prefix = outbox.self}, 1, 1,
                                   &outbox));
    wb_rtps_peers_seek(&peers, 0, &(wb_rtps_scope){network_locator(1), 1});

    const wb_rtps_locator elsewhere = {
        WB_RTPS_UDP4, network_locator(1).port, {[12] = 192, 0, 2, 1}};
    const wb_rtps_participant_data said = {
        .prefix = {{2}}, .discovery = elsewhere, .data = elsewhere};
    uint8_t bytes[WB_RTPS_DESCRIPTION_BYTES];
    const wb_rtps_submessage data = {.source = &said.prefix,
                                     .payload = bytes,
                                     .payload_bytes =
                                         (uint32_t)wb_rtps_participant_encode(&said, bytes)};
    wb_rtps_peer *peer;
    assert_int_equal(wb_rtps_peers_receive(&peers, &data, 0, &peer), WB_RTPS_JOINED);
    assert_int_equal(bursts, 1);
    assert_int_equal(peer->data.address[12], 127);
    wb_rtps_peers_destroy(&peers);
}

static void discard(void *context, const wb_rtps_burst *burst)
{
    (void)context;
    (void)burst;
}

TEST(hosts_that_use_one_port_number_are_told_apart)
{
    wb_rtps_outbox outbox;
    wb_rtps_outbox_init(&outbox, &(wb_rtps_prefix){{1}}, 1472, (wb_rtps_sink){discard, NULL});
    wb_rtps_peers peers;
    assert_true(wb_rtps_peers_init(&peers, &(wb_rtps_participant_data){.prefix = outbox.self}, 2, 3,
                                   &outbox));
    wb_rtps_locator hosts[3];
    for (uint8_t at = 0; at < 3; at++) {
        hosts[at] = (wb_rtps_locator){WB_RTPS_UDP4, 7410, {[12] = 127, 0, 1, at}};
    }
    wb_rtps_peers_seek(&peers, 0, &(wb_rtps_scope){hosts[0], 1});
    wb_rtps_peers_seek(&peers, 1, &(wb_rtps_scope){hosts[1], 1});
    for (uint8_t at = 0; at < 3; at++) {
        const wb_rtps_participant_data said = {
            .prefix = {{2, at}}, .discovery = hosts[at], .data = hosts[at]};
        uint8_t bytes[WB_RTPS_DESCRIPTION_BYTES];
        const size_t length = wb_rtps_participant_encode(&said, bytes);
        const wb_rtps_submessage data = {
            .source = &said.prefix, .payload = bytes, .payload_bytes = (uint32_t)length};
        wb_rtps_peer *peer;
        assert_int_equal(wb_rtps_peers_receive(&peers, &data, 0, &peer),
                         at < 2 ? WB_RTPS_JOINED : WB_RTPS_OUTSIDER);
        assert_true(at == 2 ||
                    (peer->scope == at && wb_rtps_same_locator(&peer->data, &hosts[at])));
    }
    wb_rtps_peers_destroy(&peers);
}

TEST(big_endian_endpoint_data_is_read_with_the_defaults_of_dds)
{
    static const uint8_t bytes[] = {
        /* clang-format off */
        0, 2, 0, 0,
        0x80, 0x01, 0, 4,  9, 9, 9, 9, /* a vendor's own */
        0, WB_RTPS_PID_ENDPOINT_GUID, 0, 16,  1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 0, 0, 5, 7,
        0, WB_RTPS_PID_TOPIC, 0, 8,  0, 0, 0, 2, 'a', 0, 0, 0,
        0, WB_RTPS_PID_TYPE, 0, 8,  0, 0, 0, 2, 'b', 0, 0, 0,
        0, WB_RTPS_PID_PARTITION, 0, 20,  0, 0, 0, 2,  0, 0, 0, 2, 'x', 0, 0, 0,  0, 0, 0, 2, 'y', 0, 0, 0,
        0, WB_RTPS_PID_SENTINEL, 0, 0
        /* clang-format on */
    };
    const wb_rtps_locator host = network_locator(0);
    wb_rtps_endpoint_data reader;
    assert_true(wb_rtps_endpoint_decode(bytes, sizeof bytes, &host, false, &reader));
    assert_int_equal(reader.guid.entity, 0x507);
    assert_false(reader.reliable);
    wb_rtps_endpoint_data writer = {
        .topic = "a", .type = "b", .partition_count = 1, .partitions = {"y"}};
    assert_true(wb_rtps_endpoints_match(&writer, &reader));
    reader.durable = true;
    assert_false(wb_rtps_endpoints_match(&writer, &reader));

    assert_true(wb_rtps_endpoint_decode(bytes, sizeof bytes, &host, true, &writer));
    assert_true(writer.reliable);
    wb_rtps_guid gone;
    assert_true(wb_rtps_endpoint_decode_key(bytes, sizeof bytes, WB_RTPS_KEY, &gone));
    assert_memory_equal(&gone, &reader.guid, sizeof gone);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(endpoints_match_by_topic_type_and_reliability),
        cmocka_unit_test(partitions_match_by_name_or_pattern),
        cmocka_unit_test(a_participant_of_another_domain_is_a_stray),
        cmocka_unit_test(a_participant_outside_the_scope_is_not_admitted_though_it_has_the_topic),
        cmocka_unit_test(a_silent_reader_holds_a_writer_back_only_until_its_lease_ends),
        cmocka_unit_test(two_that_know_each_other_announce_only_to_renew_their_leases),
        cmocka_unit_test(a_participant_that_leaves_is_forgotten_at_once),
        cmocka_unit_test(participant_data_reads_back_and_every_cut_of_it_is_refused),
        cmocka_unit_test(an_announcement_cannot_point_us_at_another_host),
        cmocka_unit_test(hosts_that_use_one_port_number_are_told_apart),
        cmocka_unit_test(big_endian_endpoint_data_is_read_with_the_defaults_of_dds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
