/* Datagrams from a matched peer, to a participant that has unacknowledged samples. Whatever they
 * say, it must hand out samples in order and send only well-formed datagrams, to the peer's host.
 *
 * The input is a series of: a control byte, a length byte, and that many words of submessages. */
#include "protocol/rtps/keyed_seq.h"
#include "protocol/rtps/participant.h"

#include <stdlib.h>

enum { DATAGRAM_BYTES = 256, FRAGMENT_BYTES = 64, MAX_SAMPLE_BYTES = 512, QUEUE = 64 };
enum { OWN_HEADER = 1, DRAINED = 2, READS = 4, WRITES = 8, TIME_SHIFT = 4 };
enum { AS_IN_A_PAIR, ACKNOWLEDGES_READS, KEEPS_LAST, VARIANTS };

typedef struct side {
    wb_rtps_participant *participant;
    wb_rtps_writer *writer;
    wb_rtps_reader *reader;
    size_t queued;
    size_t lengths[QUEUE];
    uint8_t sent[QUEUE][DATAGRAM_BYTES];
} side;

static const wb_rtps_locator host = {WB_RTPS_UDP4, 7410, {[12] = 127, 0, 0, 1}};

static void require(bool condition)
{
    if (!condition) {
        abort();
    }
}

static void require_well_formed(const uint8_t *bytes, size_t length)
{
    wb_rtps_prefix addressee;
    memcpy(&addressee, bytes + WB_RTPS_OPENING_BYTES - sizeof addressee, sizeof addressee);
    wb_rtps_parser parser;
    wb_rtps_submessage submessage;
    wb_status status;
    require(wb_rtps_parser_start(&parser, &addressee, bytes, length));
    while ((status = wb_rtps_parser_next(&parser, &submessage)) == WB_OK) {
    }
    require(status == WB_AGAIN);
}

static void queue_burst(void *context, const wb_rtps_burst *burst)
{
    side *self = context;
    require(memcmp(burst->to->address, host.address, sizeof host.address) == 0);
    const struct iovec *part = burst->parts;
    for (size_t at = 0; at < burst->count; at++) {
        const size_t slot = self->queued++ % QUEUE;
        size_t length = 0;
        for (size_t left = burst->datagrams[at].parts; left > 0; left--, part++) {
            require(length + part->iov_len <= DATAGRAM_BYTES);
            memcpy(self->sent[slot] + length, part->iov_base, part->iov_len);
            length += part->iov_len;
        }
        self->lengths[slot] = length;
        require_well_formed(self->sent[slot], length);
    }
}

static void open_side(side *self, uint8_t id, bool reliable, size_t variant, bool paced)
{
    const wb_rtps_participant_config config = {.prefix = {{id}},
                                               .locator = host,
                                               .datagram_bytes = DATAGRAM_BYTES,
                                               .sink = {queue_burst, self}};
    const wb_rtps_topic topic = {"a", "b", NULL, reliable};
    const wb_rtps_writer_config writing = {.keep = WB_RTPS_KEEP_LAST,
                                           .depth = 4,
                                           .batch = 1,
                                           .max_readers = 2,
                                           .fragment_bytes = FRAGMENT_BYTES,
                                           .max_sample_bytes = MAX_SAMPLE_BYTES,
                                           .heartbeat_ns = WB_MS,
                                           .quiet_ns = variant != AS_IN_A_PAIR ? 10 * WB_MS : 0,
                                           .paces = paced,
                                           .local_window_bytes = DATAGRAM_BYTES};
    self->queued = 0;
    self->participant = wb_rtps_participant_create(&config);
    self->writer = wb_rtps_participant_add_writer(self->participant, &topic, &writing);
    self->reader = wb_rtps_participant_add_reader(
        self->participant, &topic,
        &(wb_rtps_reader_config){.depth = 2,
                                 .max_sample_bytes = MAX_SAMPLE_BYTES,
                                 .keep_last = variant == KEEPS_LAST,
                                 .repair_fragments = variant != AS_IN_A_PAIR ? 3 : 0,
                                 .acknowledges_reads = variant == ACKNOWLEDGES_READS,
                                 .asks_unprompted = variant != AS_IN_A_PAIR});
    wb_rtps_participant_seek(self->participant, 0, &(wb_rtps_scope){host, 1});
}

static void introduce(side sides[2])
{
    for (int turn = 0; turn < 12; turn++) {
        side *from = &sides[turn % 2];
        wb_rtps_participant_advance(from->participant, true, 0);
        for (size_t at = 0; at < from->queued; at++) {
            wb_rtps_participant_receive(sides[1 - turn % 2].participant, from->sent[at],
                                        from->lengths[at], 0);
        }
        from->queued = 0;
    }
    require(wb_rtps_writer_audience(sides[0].writer) == 1 && sides[0].reader->writer_count == 1);
}

static void write_sample(side *self, size_t length, int64_t now_ns)
{
    static const uint8_t zeros[MAX_SAMPLE_BYTES];
    require(
        wb_rtps_writer_write(self->writer, &(wb_rtps_payload){zeros, 0, zeros, length}, 0, now_ns));
}

static void read_samples(wb_rtps_reader *reader)
{
    int64_t last = 0;
    const bool one_writer = reader->writer_count == 1;
    const wb_rtps_sample *sample;
    while ((sample = wb_rtps_reader_peek(reader)) != NULL) {
        require(sample->length <= MAX_SAMPLE_BYTES && (!one_writer || sample->sequence > last));
        last = sample->sequence;
        wb_keyed_seq value;
        require(!wb_keyed_seq_decode(sample, &value) || value.length < sample->length);
        wb_rtps_reader_release(reader);
    }
    require(reader->ready_count == 0);
}

/* In memory of its exact size, so that the sanitiser sees any read past the end. */
static void feed(side *self, bool own_header, const uint8_t *bytes, size_t length, int64_t now_ns)
{
    static const uint8_t header[WB_RTPS_HEADER_BYTES] = {'R', 'T', 'P', 'S', 2, 3, 0, 0, 2};
    const size_t header_bytes = own_header && length > 0 ? 0 : sizeof header;
    uint8_t *datagram = malloc(header_bytes + length);
    memcpy(datagram, header, header_bytes);
    memcpy(datagram + header_bytes, bytes, length);
    wb_rtps_participant_receive(self->participant, datagram, header_bytes + length, now_ns);
    free(datagram);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static side sides[2];
    const bool reliable = length % 8 != 7;
    open_side(&sides[0], 1, reliable, length % VARIANTS, length % 5 < 2);
    open_side(&sides[1], 2, reliable, AS_IN_A_PAIR, false);
    introduce(sides);
    side *self = &sides[0];
    write_sample(self, 8, 0);
    write_sample(self, MAX_SAMPLE_BYTES, 0);

    int64_t now_ns = 0;
    for (size_t at = 0; at + 2 <= length;) {
        const unsigned control = bytes[at];
        const size_t size = WB_MIN(4 * (size_t)bytes[at + 1], length - at - 2);
        feed(self, control & OWN_HEADER, bytes + at + 2, size, now_ns);
        at += 2 + size;
        now_ns += WB_MS << (control >> TIME_SHIFT);
        wb_rtps_participant_advance(self->participant, control & DRAINED, now_ns);
        if (control & READS) {
            read_samples(self->reader);
        }
        if (control & WRITES) {
            write_sample(self, 1 + size % MAX_SAMPLE_BYTES, now_ns);
        }
    }
    read_samples(self->reader);
    wb_rtps_participant_destroy(sides[0].participant);
    wb_rtps_participant_destroy(sides[1].participant);
    return 0;
}
