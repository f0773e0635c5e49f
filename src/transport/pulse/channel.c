#include "transport/pulse/channel.h"
#include "base/random.h"

#include "base/numbers.h"
#include "base/units.h"
#include "protocol/pulse/flow.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct wb_pulse_channel {
    wb_pulse_frame outgoing;
    wb_datagram *frames;
    wb_datagram *acks; /* NULL without backpressure */
    wb_pulse_sender sender;
    wb_pulse_receiver receiver;
    uint64_t bad_frames;
    uint64_t window_waits;
    bool sleeps_for_room;
    wb_error *error;
};

/* Under backpressure the address goes on: " ADDRESS-OF-ACKS WINDOW". */
static wb_status open_acks(wb_pulse_channel *self, const wb_datagram_config *frames,
                           char address[WB_ADDRESS_MAX])
{
    const wb_datagram_config config = {.local = frames->local,
                                       .knock = frames->knock,
                                       .min_bytes = WB_PULSE_ACK_BYTES,
                                       .max_bytes = WB_PULSE_ACK_BYTES,
                                       .batch = 1,
                                       .error = self->error};
    char ack_address[WB_ADDRESS_MAX];
    WB_TRY(wb_datagram_open(&config, &self->acks, ack_address));
    const uint32_t window = wb_datagram_window(self->frames);
    self->receiver.window = window;
    const size_t used = strlen(address);
    snprintf(address + used, WB_ADDRESS_MAX - used, " %s %u", ack_address, window);
    return WB_OK;
}

wb_status wb_pulse_channel_open(const wb_datagram_config *config, bool backpressure,
                                wb_pulse_channel **opened, char address[WB_ADDRESS_MAX])
{
    wb_pulse_channel *self = aligned_alloc(alignof(wb_pulse_channel), sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(config->error);
    }
    *self = (wb_pulse_channel){.outgoing.pulse.instruction = WB_PULSE_DATA,
                               .sender.window = UINT64_MAX,
                               .sleeps_for_room = config->sleeps_for_room,
                               .error = config->error};
    const uint64_t origin[] = {wb_random_seed(), wb_random_seed()};
    memcpy(self->outgoing.pulse.origin, origin, sizeof self->outgoing.pulse.origin);
    wb_datagram_config carrier = *config;
    carrier.min_bytes = config->knock.opening == WB_OPENING_EITHER ? 0 : WB_KNOCK_BYTES + 1;
    carrier.max_bytes += WB_PULSE_OVERHEAD_BYTES;
    wb_status status = wb_datagram_open(&carrier, &self->frames, address);
    if (status == WB_OK && backpressure) {
        status = open_acks(self, config, address);
    }
    if (status != WB_OK) {
        wb_pulse_channel_close(self);
        return status;
    }
    *opened = self;
    return WB_OK;
}

wb_status wb_pulse_channel_connect(void *channel, const char *address)
{
    wb_pulse_channel *self = channel;
    char words[3][WB_ADDRESS_MAX];
    const int count = sscanf(address, "%255s %255s %255s", words[0], words[1], words[2]);
    if (count != (self->acks != NULL ? 3 : 1)) {
        return wb_fail(self->error, WB_FAILED, "the ends disagree on backpressure");
    }
    if (self->acks != NULL) {
        WB_TRY(wb_parse_count(words[2], 1, UINT32_MAX, &self->sender.window, self->error));
        WB_TRY(wb_datagram_connect(self->acks, words[1]));
    }
    return wb_datagram_connect(self->frames, words[0]);
}

wb_status wb_pulse_channel_ready(void *channel)
{
    wb_pulse_channel *self = channel;
    const wb_status acks = self->acks != NULL ? wb_datagram_ready(self->acks) : WB_OK;
    const wb_status frames = wb_datagram_ready(self->frames);
    return WB_MAX(acks, frames);
}

void wb_pulse_channel_close(void *channel)
{
    wb_pulse_channel *self = channel;
    if (self != NULL) {
        wb_datagram_close(self->frames);
        wb_datagram_close(self->acks);
        free(self);
    }
}

static wb_status read_acks(wb_pulse_channel *self, int64_t timeout_ns)
{
    wb_message message;
    wb_status status;
    while ((status = wb_datagram_receive(self->acks, &message, timeout_ns)) == WB_OK) {
        uint64_t next_sequence;
        if (wb_pulse_decode_ack(message.bytes, message.length, &next_sequence)) {
            wb_pulse_acknowledge(&self->sender, next_sequence);
        } else {
            self->bad_frames++;
        }
        timeout_ns = 0;
    }
    return status == WB_AGAIN ? WB_OK : status;
}

static wb_status make_room(wb_pulse_channel *self)
{
    WB_TRY(read_acks(self, 0));
    if (wb_pulse_has_room(&self->sender)) {
        return WB_OK;
    }
    self->window_waits += !self->sender.waiting;
    if (wb_pulse_has_stalled(&self->sender, wb_now_ns())) {
        return wb_fail(self->error, WB_FAILED,
                       "the receiver has acknowledged no Pulse for %s; it is stopped, or a whole "
                       "window of frames was lost",
                       wb_format_ns(WB_PULSE_TIMEOUT_NS).text);
    }
    /* Frames that are held back cannot be acknowledged. */
    WB_TRY(wb_datagram_flush(self->frames));
    if (self->sleeps_for_room) {
        WB_TRY(read_acks(self, WB_SEND_TIMEOUT_NS));
    }
    return wb_pulse_has_room(&self->sender) ? WB_OK : WB_AGAIN;
}

wb_status wb_pulse_channel_send(void *channel, const void *envelope, size_t length)
{
    wb_pulse_channel *self = channel;
    if (WB_UNLIKELY(!wb_pulse_has_room(&self->sender))) {
        WB_TRY(make_room(self));
    }
    uint8_t *bytes;
    WB_TRY(wb_datagram_claim(self->frames, WB_PULSE_OVERHEAD_BYTES + length, &bytes));
    wb_pulse_frame *frame = &self->outgoing;
    frame->sequence = self->sender.next_sequence;
    frame->sent_ns = wb_now_ns();
    frame->pulse.created_ns = (uint64_t)frame->sent_ns;
    frame->envelope = envelope;
    frame->envelope_bytes = length;
    wb_pulse_encode(frame, bytes);
    WB_TRY(wb_datagram_commit(self->frames, WB_PULSE_OVERHEAD_BYTES + length));
    self->sender.next_sequence++;
    return WB_OK;
}

wb_status wb_pulse_channel_flush(void *channel)
{
    const wb_pulse_channel *self = channel;
    return wb_datagram_flush(self->frames);
}

static void acknowledge_if_due(wb_pulse_channel *self)
{
    if (wb_pulse_take_ack(&self->receiver, wb_now_ns())) {
        uint8_t ack[WB_PULSE_ACK_BYTES];
        wb_pulse_encode_ack(self->receiver.next_sequence, ack);
        /* One that cannot leave is as good as lost, and the next replaces it. */
        send(wb_datagram_fd(self->acks), ack, sizeof ack, MSG_DONTWAIT);
    }
}

wb_status wb_pulse_channel_receive(wb_pulse_channel *channel, wb_pulse_frame *frame,
                                   int64_t timeout_ns)
{
    wb_message datagram;
    wb_status status = wb_datagram_receive(channel->frames, &datagram, timeout_ns);
    if (status == WB_OK) {
        if (WB_LIKELY(wb_pulse_decode(datagram.bytes, datagram.length, frame) == WB_PULSE_SOUND)) {
            wb_pulse_note_frame(&channel->receiver, frame->sequence);
        } else {
            channel->bad_frames++;
            status = WB_AGAIN;
        }
    }
    if (channel->acks != NULL) {
        acknowledge_if_due(channel);
    }
    return status;
}

uint32_t wb_pulse_channel_unguarded_window(const wb_pulse_channel *channel)
{
    return channel->acks != NULL ? 0 : wb_datagram_window(channel->frames);
}

uint64_t wb_pulse_channel_rejected(const wb_pulse_channel *channel)
{
    return channel->bad_frames + wb_datagram_strays(channel->frames) +
           (channel->acks != NULL ? wb_datagram_strays(channel->acks) : 0);
}

const wb_datagram *wb_pulse_channel_carrier(const wb_pulse_channel *channel)
{
    return channel->frames;
}

void wb_pulse_channel_describe(void *channel, const wb_describer *describer)
{
    const wb_pulse_channel *self = channel;
    wb_datagram_describe(self->frames, describer);
    describer->counter(describer->context, "bad_frames", self->bad_frames);
    if (self->acks != NULL) {
        describer->number(describer->context, "window_frames", (int64_t)self->sender.window);
        describer->counter(describer->context, "window_waits", self->window_waits);
        describer->counter(describer->context, "stray", wb_datagram_strays(self->acks));
    }
}
