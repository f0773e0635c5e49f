#include "measure/fragmented.h"

#include "base/clock.h"
#include "base/memory.h"
#include "measure/send.h"
#include "protocol/rtps/keyed_seq.h"
#include "transport/rtps/settings.h"

#include <stdlib.h>

#define BYTES_PER_SAMPLE (64 * WB_KIB)

/* A slice is long enough that the samples which find the caches cold do not reach the median. */
enum { MOST_PER_SAMPLE = 256, SAMPLES_PER_SLICE = 16, WRITER = 0x100 | WB_RTPS_KEYED_WRITER };

wb_rtps_guid wb_fragmenter_reader(uint32_t index)
{
    wb_rtps_guid guid = {.entity = 0x100 | WB_RTPS_KEYED_READER};
    wb_store_be32(guid.prefix.bytes + 8, index + 1);
    return guid;
}

wb_status wb_fragmenter_open(wb_fragmenter *fragmenter, const wb_spec *spec, wb_rtps_sink sink,
                             wb_error *error)
{
    wb_rtps_settings settings;
    wb_option_text given[WB_MAX_OPTIONS];
    WB_TRY(wb_rtps_settings_resolve(given, wb_spec_options(spec, "", given), &settings, error));
    const wb_rtps_writer_config config = {.keep = WB_RTPS_KEEP_LAST,
                                          .depth = 1,
                                          .batch = 1,
                                          .max_readers = spec->readers,
                                          .fragment_bytes = settings.fragment_bytes,
                                          .max_sample_bytes =
                                              wb_keyed_seq_bytes(spec->payload_bytes),
                                          .heartbeat_ns = settings.heartbeat_ns};
    wb_rtps_outbox_init(&fragmenter->outbox, &(wb_rtps_prefix){{0, 0, 1}}, settings.datagram_bytes,
                        sink);
    fragmenter->ignores_multicast = settings.multicast;
    fragmenter->payload_bytes = spec->payload_bytes;
    fragmenter->message = wb_payload_new(spec->payload_bytes);
    if (!wb_rtps_writer_init(&fragmenter->writer, WRITER, &config, &fragmenter->outbox) ||
        fragmenter->message == NULL) {
        return wb_fail_memory(error);
    }
    for (uint32_t index = 0; index < spec->readers; index++) {
        const wb_rtps_guid reader = wb_fragmenter_reader(index);
        const wb_rtps_locator at = {.kind = WB_RTPS_UDP4, .port = index + 1};
        wb_rtps_writer_match(&fragmenter->writer, &reader, &at, settings.reliable);
    }
    return WB_OK;
}

void wb_fragmenter_close(wb_fragmenter *fragmenter)
{
    wb_rtps_writer_destroy(&fragmenter->writer);
    free(fragmenter->message);
}

void wb_fragmenter_write(wb_fragmenter *fragmenter, int64_t now_ns)
{
    const wb_keyed_seq value = {(uint32_t)fragmenter->written++, 0, fragmenter->message,
                                fragmenter->payload_bytes};
    uint8_t head[WB_KEYED_SEQ_HEAD_BYTES];
    const wb_rtps_payload payload = wb_keyed_seq_encode(&value, head);
    wb_rtps_writer_write(&fragmenter->writer, &payload, wb_rtps_stamp(now_ns), now_ns);
}

typedef struct bench {
    wb_fragmenter fragmenter;
    uint64_t sunk_bytes;
    uint64_t bytes_per_write; /* for all readers; every write makes the same datagrams */
    uint64_t batch;
    uint8_t *copy; /* the floor's */
    wb_tally *tally;
    wb_tally *floor;
} bench;

typedef struct side {
    bench *bench;
    bool is_floor;
} side;

static void count_burst(void *context, const wb_rtps_burst *burst)
{
    uint32_t bytes = 0;
    for (size_t at = 0; at < burst->count; at++) {
        bytes += burst->datagrams[at].bytes;
    }
    ((bench *)context)->sunk_bytes += bytes;
}

static void record(const bench *self, wb_tally *tally, uint64_t batch, int64_t start_ns)
{
    const int64_t span_ns = wb_now_ns() - start_ns;
    tally->sent += batch;
    if (batch == self->batch) {
        wb_tally_record(tally, start_ns, span_ns);
    }
}

static wb_status write_slice(bench *self, uint64_t count)
{
    for (uint64_t done = 0; done < count; done += self->batch) {
        const uint64_t batch = WB_MIN(self->batch, count - done);
        self->sunk_bytes = 0;
        const int64_t start_ns = wb_now_ns();
        for (uint64_t at = 0; at < batch; at++) {
            wb_fragmenter_write(&self->fragmenter, start_ns + (int64_t)at);
        }
        record(self, self->tally, batch, start_ns);
        self->tally->received += WB_MIN(batch, self->sunk_bytes / self->bytes_per_write);
    }
    return wb_tally_is_clean(self->tally) ? WB_OK : WB_AGAIN;
}

static wb_status copy_slice(bench *self, uint64_t count)
{
    const wb_fragmenter *source = &self->fragmenter;
    for (uint64_t done = 0; done < count; done += self->batch) {
        const uint64_t batch = WB_MIN(self->batch, count - done);
        const int64_t start_ns = wb_now_ns();
        for (uint64_t at = 0; at < batch; at++) {
            memcpy(self->copy, source->message, source->payload_bytes);
            /* Makes the compiler do every copy. */
            __asm__ volatile("" : : "r"(self->copy) : "memory");
        }
        record(self, self->floor, batch, start_ns);
        self->floor->received += batch;
    }
    return WB_OK;
}

static wb_status run_slice(void *context, uint64_t count)
{
    const side *turn = context;
    return turn->is_floor ? copy_slice(turn->bench, count) : write_slice(turn->bench, count);
}

/* One write outside the timing shows what each must hand to the sink. */
static wb_status calibrate(bench *self, const wb_spec *spec, const wb_describer *describer,
                           wb_error *error)
{
    wb_fragmenter_write(&self->fragmenter, 0);
    self->bytes_per_write = self->sunk_bytes;
    if (self->bytes_per_write <= (uint64_t)spec->readers * spec->payload_bytes) {
        return wb_fail(error, WB_FAILED, "a write did not reach every reader whole");
    }
    const uint32_t fragments = wb_rtps_history_at(&self->fragmenter.writer.history, 1)->fragments;
    describer->number(describer->context, "fragments", WB_MAX(fragments, 1));
    if (self->fragmenter.ignores_multicast) {
        describer->text(describer->context, "warning_ignored",
                        "--opt multicast=on applies to fanout and scenarios; this bench builds "
                        "each reader's own datagrams");
    }
    return WB_OK;
}

static wb_status alternate(bench *self, const wb_link *link, wb_budget budget)
{
    const uint64_t batch =
        wb_clamp(BYTES_PER_SAMPLE / self->fragmenter.payload_bytes, 1, MOST_PER_SAMPLE);
    self->batch = budget.count > 0 ? WB_MIN(batch, budget.count) : batch;
    self->tally->timed_batch = self->floor->timed_batch = (uint32_t)self->batch;
    side sides[2] = {{self, false}, {self, true}};
    const wb_slices slices = {.slice = run_slice,
                              .contexts = {&sides[0], &sides[1]},
                              .tallies = {self->tally, self->floor},
                              .count = self->batch * SAMPLES_PER_SLICE,
                              .link = link};
    return wb_slices_run(&slices, budget);
}

wb_status wb_measure_fragmented(const wb_spec *spec, wb_budget budget, wb_tally *tally,
                                wb_tally *floor, const wb_describer *describer, wb_watch *watch,
                                wb_error *error)
{
    bench *self = wb_alloc_resident(sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(error);
    }
    self->tally = tally;
    self->floor = floor;
    self->copy = wb_alloc_resident(spec->payload_bytes);
    wb_status status =
        self->copy != NULL
            ? wb_fragmenter_open(&self->fragmenter, spec, (wb_rtps_sink){count_burst, self}, error)
            : wb_fail_memory(error);
    if (status == WB_OK) {
        status = calibrate(self, spec, describer, error);
    }
    if (status == WB_OK) {
        status = alternate(self, &(wb_link){.watch = watch, .error = error}, budget);
    }
    wb_fragmenter_close(&self->fragmenter);
    free(self->copy);
    free(self);
    return status;
}
