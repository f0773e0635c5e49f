/* The parser and the reader, on packets put together by hand from the standard's layouts. Each
 * test runs in both byte orders. */
#include "protocol/rtps/keyed_seq.h"
#include "rtps_network.h"
#include "unit.h"

#include <stdlib.h>

enum { WRITER = 0x102, MAX_BYTES = 4096, FRAGMENT = 64 };

static const wb_rtps_prefix ours = {{1}};
static const wb_rtps_prefix theirs = {{2}};

typedef struct rig {
    bool little_endian;
    uint8_t packet[8192];
    size_t length;
    size_t submessage_at;
    uint32_t count;
    wb_rtps_outbox outbox;
    wb_rtps_reader reader;
    size_t answer_count;
    wb_rtps_submessage answers[8];
} rig;

static void note_answers(void *context, const wb_rtps_burst *burst)
{
    rig *self = context;
    uint8_t bytes[NETWORK_DATAGRAM_BYTES];
    wb_rtps_parser parser;
    assert_true(wb_rtps_parser_start(&parser, &theirs, bytes, burst_datagram(burst, 0, bytes)));
    while (wb_rtps_parser_next(&parser, &self->answers[self->answer_count]) == WB_OK) {
        assert_true(++self->answer_count < WB_COUNT(self->answers));
    }
}

static size_t answer(rig *self, bool drained, int64_t now_ns)
{
    self->answer_count = 0;
    wb_rtps_reader_advance(&self->reader, drained, now_ns);
    return self->answer_count;
}

static void put(rig *self, uint64_t value, size_t bytes, bool little_endian)
{
    for (size_t at = 0; at < bytes; at++) {
        self->packet[self->length++] =
            (uint8_t)(value >> 8 * (little_endian ? at : bytes - 1 - at));
    }
    /* Keeps the open submessage's length up to date. */
    const uint16_t body = (uint16_t)(self->length - self->submessage_at - 4);
    (self->little_endian ? wb_store_le16 : wb_store_be16)(self->packet + self->submessage_at + 2,
                                                          body);
}

static void put16(rig *self, uint32_t value)
{
    put(self, value, 2, self->little_endian);
}

static void put32(rig *self, uint64_t value)
{
    put(self, value, 4, self->little_endian);
}

static void put_sequence(rig *self, int64_t sequence)
{
    put32(self, (uint64_t)sequence >> 32);
    put32(self, (uint64_t)sequence);
}

static void begin(rig *self, uint8_t kind, uint8_t flags)
{
    self->submessage_at = self->length;
    put(self, (uint32_t)kind << 24 | (uint32_t)(flags | self->little_endian) << 16, 4, false);
}

static void put_entities(rig *self, int64_t sequence)
{
    put(self, WRITER, 8, false);
    put_sequence(self, sequence);
}

static void begin_data(rig *self, uint8_t kind, uint8_t flags, int64_t sequence)
{
    begin(self, kind, flags);
    put16(self, 0);
    put16(self, kind == WB_RTPS_DATA ? 16 : 28);
    put_entities(self, sequence);
}

/* Every byte of a sample is its offset. */
static void put_bytes(rig *self, size_t from, size_t to)
{
    for (size_t at = from; at < to; at++) {
        put(self, at, 1, false);
    }
}

static void add_data(rig *self, int64_t sequence)
{
    begin_data(self, WB_RTPS_DATA, WB_RTPS_HAS_DATA, sequence);
    put_bytes(self, 0, 8);
}

/* `first` counts from 1. */
static void add_fragments(rig *self, int64_t sequence, uint32_t first, uint32_t count,
                          uint32_t size)
{
    begin_data(self, WB_RTPS_DATA_FRAG, 0, sequence);
    put32(self, first);
    put16(self, count);
    put16(self, FRAGMENT);
    put32(self, size);
    const size_t from = (size_t)(first - 1) * FRAGMENT;
    put_bytes(self, from, WB_MIN(from + count * FRAGMENT, size));
}

static void add_heartbeat(rig *self, int64_t first, int64_t last)
{
    begin(self, WB_RTPS_HEARTBEAT, 0);
    put_entities(self, first);
    put_sequence(self, last);
    put32(self, ++self->count);
}

static void add_gap(rig *self, int64_t first, int64_t base, uint32_t span, uint32_t bits)
{
    begin(self, WB_RTPS_GAP, 0);
    put_entities(self, first);
    put_sequence(self, base);
    put32(self, span);
    put32(self, bits);
}

/* Hands the packet over, starts the next, and says whether it was well-formed. */
static bool deliver(rig *self)
{
    uint8_t *exact = malloc(self->length);
    memcpy(exact, self->packet, self->length);
    wb_rtps_parser parser;
    wb_rtps_submessage submessage;
    wb_status status;
    assert_true(wb_rtps_parser_start(&parser, &ours, exact, self->length));
    while ((status = wb_rtps_parser_next(&parser, &submessage)) == WB_OK) {
        wb_rtps_reader_receive(&self->reader, &submessage, 0);
    }
    free(exact);
    self->length = WB_RTPS_HEADER_BYTES;
    return status == WB_AGAIN;
}

static void expect(rig *self, int64_t sequence, size_t length)
{
    const wb_rtps_sample *sample = wb_rtps_reader_peek(&self->reader);
    assert_non_null(sample);
    assert_int_equal(sample->sequence, sequence);
    assert_int_equal(sample->content, WB_RTPS_VALUE);
    assert_int_equal(sample->length, length);
    for (size_t at = 0; at < length; at++) {
        assert_int_equal(sample->bytes[at], at % 256);
    }
    wb_rtps_reader_release(&self->reader);
}

static bool little_endian;

static int set_up(void **state)
{
    rig *self = *state = calloc(1, sizeof *self);
    self->little_endian = little_endian;
    memcpy(self->packet, (uint8_t[]){'R', 'T', 'P', 'S', 2, 1, 1, 16}, 8);
    memcpy(self->packet + 8, &theirs, sizeof theirs);
    self->length = WB_RTPS_HEADER_BYTES;
    wb_rtps_outbox_init(&self->outbox, &ours, NETWORK_DATAGRAM_BYTES,
                        (wb_rtps_sink){note_answers, self});
    wb_rtps_reader_init(&self->reader, 0x107,
                        &(wb_rtps_reader_config){.depth = 2, .max_sample_bytes = MAX_BYTES},
                        &self->outbox);
    const wb_rtps_locator at = network_locator(0);
    wb_rtps_reader_match(&self->reader, &(wb_rtps_guid){theirs, WRITER}, &at, true);
    return answer(self, true, 0) == 1 && !self->answers[0].final ? 0 : -1;
}

/* No test leaves a sample that it did not expect. */
static int tear_down(void **state)
{
    rig *self = *state;
    const bool empty = wb_rtps_reader_peek(&self->reader) == NULL;
    wb_rtps_reader_destroy(&self->reader);
    free(self);
    return empty ? 0 : -1;
}

static void samples_are_put_in_order_and_duplicates_dropped(void **state)
{
    rig *self = *state;
    const int64_t order[] = {3, 2, 3, 1, 1};
    for (size_t at = 0; at < WB_COUNT(order); at++) {
        add_data(self, order[at]);
    }
    assert_true(deliver(self));
    for (int64_t sequence = 1; sequence <= 3; sequence++) {
        expect(self, sequence, 8);
    }
    assert_int_equal(self->reader.outcomes[WB_RTPS_DUPLICATE], 2);
    assert_int_equal(self->reader.reordered, 2);
}

static void unknown_submessages_inline_qos_and_an_open_length_are_understood(void **state)
{
    rig *self = *state;
    begin(self, 0x80, 0);
    put32(self, 0xdeadbeef);
    begin(self, WB_RTPS_PAD, 0);
    begin(self, WB_RTPS_INFO_TS, 0);
    put_sequence(self, 0x100000002);
    begin_data(self, WB_RTPS_DATA, WB_RTPS_HAS_DATA | WB_RTPS_INLINE_QOS, 1);
    put16(self, 0x800f);
    put16(self, 4);
    put32(self, 1);
    put16(self, 1);
    put16(self, 0);
    put_bytes(self, 0, 12);
    wb_store_le16(self->packet + self->submessage_at + 2, 0);
    assert_true(deliver(self));
    assert_int_equal(wb_rtps_reader_peek(&self->reader)->stamp, 0x100000002);
    expect(self, 1, 12);
}

static void a_disposal_uses_up_its_number_and_is_no_value(void **state)
{
    rig *self = *state;
    begin_data(self, WB_RTPS_DATA, WB_RTPS_HAS_KEY, 1);
    put_bytes(self, 0, 16);
    add_data(self, 2);
    assert_true(deliver(self));
    assert_false(wb_keyed_seq_decode(wb_rtps_reader_peek(&self->reader), &(wb_keyed_seq){0}));
    wb_rtps_reader_release(&self->reader);
    expect(self, 2, 8);
}

static void what_is_addressed_to_another_participant_is_passed_over(void **state)
{
    rig *self = *state;
    begin(self, WB_RTPS_INFO_DST, 0);
    put_bytes(self, 1, 13);
    add_data(self, 1);
    assert_true(deliver(self));
    assert_null(wb_rtps_reader_peek(&self->reader));
}

static void fragments_may_come_several_to_a_submessage_and_overlap(void **state)
{
    rig *self = *state;
    add_fragments(self, 1, 4, 2, 4 * FRAGMENT + 7);
    assert_true(deliver(self));
    add_fragments(self, 1, 2, 3, 4 * FRAGMENT + 7);
    add_fragments(self, 1, 1, 1, 9 * FRAGMENT);
    assert_true(deliver(self));
    assert_int_equal(self->reader.outcomes[WB_RTPS_CONTRADICTS], 1);
    assert_null(wb_rtps_reader_peek(&self->reader));
    add_fragments(self, 1, 1, 1, 4 * FRAGMENT + 7);
    assert_true(deliver(self));
    expect(self, 1, 4 * FRAGMENT + 7);
}

static void a_heartbeat_is_answered_with_exactly_what_is_missing(void **state)
{
    rig *self = *state;
    add_data(self, 1);
    add_data(self, 3);
    add_fragments(self, 4, 2, 1, 4 * FRAGMENT);
    add_heartbeat(self, 1, 5);
    assert_true(deliver(self));
    assert_int_equal(answer(self, false, 0), 0);
    assert_int_equal(answer(self, false, WB_MS), 2);
    assert_int_equal(self->answers[0].kind, WB_RTPS_ACKNACK);
    assert_int_equal(self->answers[0].set.base, 2);
    assert_int_equal(self->answers[0].set.words[0], 0x90000000); /* 2 and 5 */
    assert_int_equal(self->answers[1].kind, WB_RTPS_NACK_FRAG);
    assert_int_equal(self->answers[1].sequence, 4);
    assert_int_equal(self->answers[1].set.base, 1);
    assert_int_equal(self->answers[1].set.words[0], 0xb0000000); /* 1, 3 and 4 */
    expect(self, 1, 8);
}

static void a_request_is_for_no_more_fragments_than_the_buffer_holds(void **state)
{
    rig *self = *state;
    self->reader.config.repair_fragments = 3;
    add_fragments(self, 1, 2, 1, 8 * FRAGMENT);
    add_fragments(self, 2, 2, 1, 8 * FRAGMENT);
    add_heartbeat(self, 1, 2);
    assert_true(deliver(self));
    assert_int_equal(answer(self, true, 0), 2);
    assert_int_equal(self->answers[1].set.words[0], 0xb0000000); /* 1, 3 and 4 */
}

static void a_heartbeat_frag_is_answered_only_for_the_fragments_that_it_names(void **state)
{
    rig *self = *state;
    add_fragments(self, 1, 1, 1, 8 * FRAGMENT);
    for (uint32_t last = 1; last <= 3; last += 2) {
        begin(self, WB_RTPS_HEARTBEAT_FRAG, 0);
        put_entities(self, 1);
        put32(self, last);
        put32(self, last);
        assert_true(deliver(self));
        assert_int_equal(answer(self, true, 0), last == 1 ? 0 : 2);
    }
    assert_int_equal(self->answers[1].set.base, 2);
    assert_int_equal(self->answers[1].set.words[0], 0xc0000000);
}

static void a_gap_skips_its_range_and_its_list(void **state)
{
    rig *self = *state;
    add_gap(self, 2, 4, 2, 0x40000000); /* 2, 3 and 5 */
    add_data(self, 6);
    add_data(self, 4);
    add_data(self, 1);
    assert_true(deliver(self));
    expect(self, 1, 8);
    expect(self, 4, 8);
    expect(self, 6, 8);
}

static void huge_claims_take_no_memory_and_no_time(void **state)
{
    rig *self = *state;
    const int64_t far = INT64_C(1) << 61;
    add_fragments(self, 1, 1, 1, UINT32_MAX);
    add_data(self, far);
    add_heartbeat(self, 1, far);
    add_gap(self, 500, far, 1, 0);
    assert_true(deliver(self));
    assert_int_equal(self->reader.outcomes[WB_RTPS_OVERSIZED], 1);
    assert_null(wb_rtps_arena_oldest(&self->reader.writers[0]->assembly.arena));
    assert_int_equal(answer(self, true, 0), 1);
    assert_int_equal(self->answers[0].set.span, WB_RTPS_SET_BITS);

    add_gap(self, 1, far, 1, 0);
    add_heartbeat(self, far + 10, far + 10);
    add_data(self, far + 10);
    assert_true(deliver(self));
    expect(self, far + 10, 8);
}

static void later_samples_that_fill_the_memory_make_way_for_the_next(void **state)
{
    rig *self = *state;
    for (int64_t sequence = 2; sequence < 10; sequence++) {
        add_fragments(self, sequence, 1, 1, MAX_BYTES);
    }
    add_fragments(self, 1, 1, MAX_BYTES / FRAGMENT, MAX_BYTES);
    assert_true(deliver(self));
    assert_int_equal(self->reader.outcomes[WB_RTPS_NO_ROOM], 6);
    expect(self, 1, MAX_BYTES);
}

static void a_packet_cut_anywhere_is_malformed_and_gives_no_sample(void **state)
{
    rig *self = *state;
    for (size_t cut = 1; cut < WB_RTPS_DATA_FRAG_BYTES + FRAGMENT; cut++) {
        add_fragments(self, 1, 1, 1, FRAGMENT);
        self->length -= cut;
        assert_false(deliver(self));
    }
}

static void impossible_numbers_are_malformed(void **state)
{
    rig *self = *state;
    add_data(self, 0);
    assert_false(deliver(self));
    add_data(self, INT64_MAX);
    assert_false(deliver(self));
    add_heartbeat(self, 9, 3);
    assert_false(deliver(self));
    add_gap(self, 1, 1, WB_RTPS_SET_BITS + 1, 0);
    assert_false(deliver(self));
    add_fragments(self, 1, 0, 1, FRAGMENT);
    assert_false(deliver(self));
    add_fragments(self, 1, 2, 1, FRAGMENT);
    assert_false(deliver(self));
    add_fragments(self, 1, 1, 0, FRAGMENT);
    assert_false(deliver(self));
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(samples_are_put_in_order_and_duplicates_dropped),
        RIGGED(unknown_submessages_inline_qos_and_an_open_length_are_understood),
        RIGGED(a_disposal_uses_up_its_number_and_is_no_value),
        RIGGED(what_is_addressed_to_another_participant_is_passed_over),
        RIGGED(fragments_may_come_several_to_a_submessage_and_overlap),
        RIGGED(a_heartbeat_is_answered_with_exactly_what_is_missing),
        RIGGED(a_request_is_for_no_more_fragments_than_the_buffer_holds),
        RIGGED(a_heartbeat_frag_is_answered_only_for_the_fragments_that_it_names),
        RIGGED(a_gap_skips_its_range_and_its_list),
        RIGGED(huge_claims_take_no_memory_and_no_time),
        RIGGED(later_samples_that_fill_the_memory_make_way_for_the_next),
        RIGGED(a_packet_cut_anywhere_is_malformed_and_gives_no_sample),
        RIGGED(impossible_numbers_are_malformed),
    };
    const int failures = cmocka_run_group_tests_name("big-endian", tests, NULL, NULL);
    little_endian = true;
    return failures + cmocka_run_group_tests_name("little-endian", tests, NULL, NULL);
}
