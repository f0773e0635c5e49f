/* What the `fragmented` bench builds is real RTPS. */
#include "base/payload.h"
#include "measure/fragmented.h"
#include "protocol/rtps/keyed_seq.h"
#include "rtps_network.h"
#include "unit.h"

#include <malloc.h>
#include <stdlib.h>

enum { READERS = 4 };

typedef struct audience {
    wb_fragmenter fragmenter;
    wb_rtps_reader readers[READERS];
    size_t datagrams;
    size_t header_bytes; /* those that do not point into the history */
    size_t limit_bytes;
} audience;

static void measure_burst(void *context, const wb_rtps_burst *burst)
{
    audience *self = context;
    const wb_rtps_arena *history = &self->fragmenter.writer.history.arena;
    const struct iovec *part = burst->parts;
    for (size_t at = 0; at < burst->count; at++) {
        assert_in_range(burst->datagrams[at].bytes, 1, self->limit_bytes);
        for (size_t left = burst->datagrams[at].parts; left > 0; left--, part++) {
            const bool shared =
                (uintptr_t)part->iov_base - (uintptr_t)history->bytes < history->capacity;
            self->header_bytes += shared ? 0 : part->iov_len;
        }
    }
    self->datagrams += burst->count;
}

static void feed_reader(void *context, const wb_rtps_burst *burst)
{
    audience *self = context;
    measure_burst(self, burst);
    const uint32_t index = burst->to->port - 1;
    const wb_rtps_guid reader = wb_fragmenter_reader(index);
    for (size_t at = 0; at < burst->count; at++) {
        static uint8_t bytes[WB_RTPS_MAX_DATAGRAM_BYTES];
        wb_rtps_parser parser;
        wb_rtps_submessage submessage;
        wb_status status;
        assert_true(
            wb_rtps_parser_start(&parser, &reader.prefix, bytes, burst_datagram(burst, at, bytes)));
        while ((status = wb_rtps_parser_next(&parser, &submessage)) == WB_OK) {
            assert_true(wb_rtps_reader_receive(&self->readers[index], &submessage, 0));
        }
        assert_int_equal(status, WB_AGAIN);
    }
}

static audience *open_bench(const wb_spec *spec, size_t limit_bytes,
                            void (*sink)(void *, const wb_rtps_burst *))
{
    audience *self = calloc(1, sizeof *self);
    self->limit_bytes = limit_bytes;
    wb_error error;
    assert_ok(wb_fragmenter_open(&self->fragmenter, spec, (wb_rtps_sink){sink, self}, &error));
    return self;
}

static void read_back(const wb_spec *spec, size_t limit_bytes)
{
    audience *self = open_bench(spec, limit_bytes, feed_reader);
    wb_fragmenter *bench = &self->fragmenter;
    const wb_rtps_guid writer = {bench->outbox.self, bench->writer.history.writer};
    const wb_rtps_reader_config config = {
        .depth = 1, .max_sample_bytes = wb_keyed_seq_bytes(spec->payload_bytes)};
    for (uint32_t at = 0; at < READERS; at++) {
        wb_rtps_reader_init(&self->readers[at], wb_fragmenter_reader(at).entity, &config,
                            &bench->outbox);
        wb_rtps_reader_match(&self->readers[at], &writer, &(wb_rtps_locator){0}, true);
    }
    for (uint32_t counter = 0; counter < 2; counter++) {
        bench->message[0] = (uint8_t)counter;
        wb_fragmenter_write(bench, counter);
        for (size_t at = 0; at < READERS; at++) {
            const wb_rtps_sample *sample = wb_rtps_reader_peek(&self->readers[at]);
            wb_keyed_seq value = {0};
            assert_true(sample != NULL && wb_keyed_seq_decode(sample, &value));
            assert_int_equal(value.counter, counter);
            assert_int_equal(value.length, spec->payload_bytes);
            assert_memory_equal(value.octets, bench->message, value.length);
            wb_rtps_reader_release(&self->readers[at]);
        }
    }
    for (size_t at = 0; at < READERS; at++) {
        wb_rtps_reader_destroy(&self->readers[at]);
    }
    wb_fragmenter_close(bench);
    free(self);
}

TEST(readers_get_the_samples_back_from_exactly_what_the_bench_builds)
{
    static const size_t odd_sizes[] = {17, 1327, 1328, 1329, 2672, 2673, 241904, 241905};
    for (size_t at = 0; at < WB_AXIS_POINTS + WB_COUNT(odd_sizes); at++) {
        const size_t bytes = at < WB_AXIS_POINTS ? wb_axis[at] : odd_sizes[at - WB_AXIS_POINTS];
        read_back(&(wb_spec){.payload_bytes = bytes, .readers = READERS}, 1472);
    }
}

TEST(other_fragment_and_datagram_sizes_read_back_too)
{
    static const wb_option_text sizes[][2] = {{{"fragment", "64"}, {"datagram", "256"}},
                                              {{"fragment", "1388"}, {"datagram", "1472"}},
                                              {{"fragment", "1344"}, {"datagram", "14720"}},
                                              {{"fragment", "65420"}, {"datagram", "65507"}}};
    for (size_t at = 0; at < WB_COUNT(sizes); at++) {
        wb_field options[] = {{sizes[at][0].key, .text = sizes[at][0].text},
                              {sizes[at][1].key, .text = sizes[at][1].text}};
        const wb_spec spec = {.payload_bytes = 300000, .readers = READERS, .options = {options, 2}};
        read_back(&spec, strtoul(sizes[at][1].text, NULL, 10));
    }
}

TEST(each_further_reader_adds_the_same_headers_and_no_copy_or_allocation)
{
    enum { FRAGMENTS = 781 };
    for (uint32_t readers = 1; readers <= 160; readers += 53) {
        audience *self = open_bench(&(wb_spec){.payload_bytes = WB_MIB, .readers = readers}, 1472,
                                    measure_burst);
        const struct mallinfo2 before = mallinfo2();
        wb_fragmenter_write(&self->fragmenter, 0);
        const struct mallinfo2 after = mallinfo2();
        assert_int_equal(after.uordblks + after.hblkhd, before.uordblks + before.hblkhd);
        assert_int_equal(self->datagrams, readers * FRAGMENTS);
        assert_int_equal(self->header_bytes, readers * (FRAGMENTS * WB_RTPS_FRAGMENT_HEAD_BYTES +
                                                        WB_RTPS_HEARTBEAT_BYTES));
        wb_fragmenter_close(&self->fragmenter);
        free(self);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_get_the_samples_back_from_exactly_what_the_bench_builds),
        cmocka_unit_test(other_fragment_and_datagram_sizes_read_back_too),
        cmocka_unit_test(each_further_reader_adds_the_same_headers_and_no_copy_or_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
